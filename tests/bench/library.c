/* Our side of the library's rows. */
#include "adders.h"

#include <batchrun/batchrun.h>
#include <inttypes.h>
#include <sched.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TASKS 256

typedef struct {
    pthread_t threads[MOST_TASKS];
    unsigned started;
    void (*task)(void *);
    void *argument;
    struct {
        _Alignas(128) uint64_t bytes;
    } sums[MOST_TASKS];
} counter;

static void *run_task(void *context)
{
    const counter *const self = context;
    self->task(self->argument);
    return NULL;
}

static bool submit(void *context, void (*task)(void *), void *argument, batchrun_error *err)
{
    counter *const self = context;
    if (!self->started) {
        self->task = task;
        self->argument = argument;
    }
    if (pthread_create(&self->threads[self->started], NULL, run_task, self))
        return batchrun_error_set(err, "cannot start a thread");
    self->started++;
    return true;
}

static bool consume(void *context, unsigned task, batchrun_slice record, batchrun_error *err)
{
    (void)err;
    ((counter *)context)->sums[task].bytes += record.size;
    return true;
}

/* Prints the number of lines, and of the bytes in them. */
static bool count_lines(const char *path, batchrun_error *err)
{
    counter self = {0};
    cpu_set_t cores;
    const int core_count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    const batchrun_ranges ranges = {
        sizeof ranges,
        &self,
        .path = path,
        .consume = consume,
        .submit = submit,
        .parallelism = core_count < MOST_TASKS ? (unsigned)core_count : MOST_TASKS};
    uint64_t lines = 0, bytes = 0;
    const bool ok = batchrun_process_ranges(&ranges, &lines, err);
    for (unsigned i = 0; i < self.started; i++) {
        pthread_join(self.threads[i], NULL);
        bytes += self.sums[i].bytes;
    }
    printf("%" PRIu64 " %" PRIu64 "\n", lines, bytes);
    return ok;
}

/* The key is the number's six hex digits, and the payload is the number. */
static void add(void *coalescer, uint32_t number)
{
    char key[6];
    for (unsigned i = 0; i < sizeof key; i++)
        key[i] = "0123456789abcdef"[number >> 4 * i & 15];
    if (!batchrun_coalescer_add(coalescer, (batchrun_slice){key, sizeof key},
                                (batchrun_slice){(const char *)&number, sizeof number}, NULL))
        abort();
}

static batchrun_verdict process(void *work, const batchrun_item *item, batchrun_error *err)
{
    (void)err;
    note_handled(work, *(const uint32_t *)item->payload.data);
    return BATCHRUN_DONE;
}

static bool coalesce(batchrun_error *err)
{
    adders work = {.add = add};
    const batchrun_handlers handlers = {sizeof handlers, &work, .process = process};
    work.target = batchrun_coalescer_open(&handlers, NULL, 0, err);
    if (!work.target)
        return false;
    add_all(&work);
    batchrun_coalescer_wait(work.target);
    batchrun_coalescer_close(work.target);
    print_handled(&work);
    return true;
}

static bool run_job(const char *file, const char *state, batchrun_error *err)
{
    /* As docs/library.md advises. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    const batchrun_job_settings settings = {sizeof settings, file, "row", .state = state};
    batchrun_job *const job = batchrun_job_open(&settings, err);
    const bool ok = job && batchrun_job_run(job, err) == BATCHRUN_OUTCOME_COMPLETED;
    batchrun_job_close(job);
    return ok;
}

int main(int count, char **values)
{
    batchrun_error err = {.message = "usage: library ranges FILE | coalesce | job FILE STATE"};
    if ((count == 3 && strcmp(values[1], "ranges") == 0 && count_lines(values[2], &err)) ||
        (count == 2 && strcmp(values[1], "coalesce") == 0 && coalesce(&err)) ||
        (count == 4 && strcmp(values[1], "job") == 0 && run_job(values[2], values[3], &err)))
        return 0;
    (void)fprintf(stderr, "%s\n", err.message);
    return 1;
}
