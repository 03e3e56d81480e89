/* The retrier is a coalescer whose keys never repeat, and whose payloads are the tasks' handlers.
 */
#include "base/memory.h"
#include "library/boundary.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct batchrun_retrier {
    batchrun_coalescer *tasks;
    _Atomic uint64_t next_key;
};

static const batchrun_handlers *handlers_of(const batchrun_item *item)
{
    return (const void *)item->payload.data;
}

#define BARE(item) (&(batchrun_item){.size = sizeof(batchrun_item), .attempt = (item)->attempt})

static batchrun_verdict process(void *unused, const batchrun_item *item, batchrun_error *failure)
{
    (void)unused;
    const batchrun_handlers *const task = handlers_of(item);
    return task->process(task->context, BARE(item), failure);
}

static void succeeded(void *unused, const batchrun_item *item)
{
    (void)unused;
    const batchrun_handlers *const task = handlers_of(item);
    if (task->succeeded)
        task->succeeded(task->context, BARE(item));
}

static void failed(void *unused, const batchrun_item *item, const batchrun_error *failure)
{
    (void)unused;
    const batchrun_handlers *const task = handlers_of(item);
    if (task->failed)
        task->failed(task->context, BARE(item), failure);
}

batchrun_retrier *batchrun_retrier_open(const batchrun_workers *workers, batchrun_error *told)
{
    const batchrun_handlers relays = {sizeof relays, NULL, process, succeeded, failed};
    batchrun_coalescer *const tasks = batchrun_coalescer_open(workers, &relays, told);
    if (!tasks)
        return NULL;
    batchrun_retrier *const self = memory_zeroed(1, sizeof *self);
    self->tasks = tasks;
    return self;
}

bool batchrun_retrier_submit(batchrun_retrier *self, const batchrun_handlers *handlers,
                             batchrun_error *told)
{
    batchrun_handlers task;
    char key[17];
    const int size = snprintf(key, sizeof key, "%" PRIx64, self->next_key++);
    return boundary_adopt_handlers(&task, handlers, told) &&
           batchrun_coalescer_add(self->tasks, (batchrun_slice){key, (size_t)size},
                                  (batchrun_slice){(const char *)&task, sizeof task}, told);
}

void batchrun_retrier_wait(batchrun_retrier *self)
{
    batchrun_coalescer_wait(self->tasks);
}

void batchrun_retrier_figures(batchrun_retrier *self, batchrun_figures *figures)
{
    batchrun_coalescer_figures(self->tasks, figures);
}

void batchrun_retrier_close(batchrun_retrier *self)
{
    if (self)
        batchrun_coalescer_close(self->tasks);
    free(self);
}
