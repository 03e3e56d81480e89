#include "engine/worker.h"

#include "base/memory.h"

#include <stdlib.h>

#define CACHE_LINE 64

/* Two workers' memory never shares a cache line. */
static void *worker_memory(size_t size)
{
    const size_t padded = (size / CACHE_LINE + 1) * CACHE_LINE;
    void *const memory = aligned_alloc(CACHE_LINE, padded);
    if (!memory)
        abort();
    return memset(memory, 0, padded);
}

void worker_prepare(worker *self, step *owner, const batchrun_host *host, unsigned index)
{
    const size_t count = owner->plan.component_count;
    *self = (worker){.step = owner, .stages = memory_zeroed(count, sizeof(stage))};
    for (size_t i = 0; i < count; i++) {
        const batchrun_component *const component = step_component(owner, i);
        const batchrun_context context = {
            .host = host,
            .state = owner->plan.components[i].state,
            .worker = self == &owner->lead ? NULL : worker_memory(component->worker_size),
            .worker_index = index,
            .workers = owner->worker_count,
            .spans_wanted =
                i + 1 < count && (step_component(owner, i + 1)->flags & BATCHRUN_TAKES_SPANS),
        };
        self->stages[i] = (stage){.context = context, .component = component, .owner = self};
    }
}

bool worker_start(step *owner, unsigned index)
{
    worker *const self = &owner->workers[index];
    if (self->stages)
        return true;
    worker_prepare(self, owner, owner->lead.stages[0].context.host, index);
    for (size_t i = 0; i < owner->plan.component_count; i++) {
        stage *const at = &self->stages[i];
        at->begun = true;
        if (at->component->start && !worker_outcome(at, at->component->start(&at->context)))
            return false;
    }
    return true;
}

void worker_stop(worker *self)
{
    for (size_t i = 0; self->stages && i < self->step->plan.component_count; i++) {
        stage *const at = &self->stages[i];
        if (at->context.worker && at->begun && at->component->stop)
            at->component->stop(&at->context);
        free(at->context.worker);
    }
    free(self->stages);
    range_free(&self->part);
    buffer_free(&self->reader_state);
    self->stages = NULL;
}

bool worker_outcome(stage *at, bool ok)
{
    if (!ok && !at->owner->err.message[0])
        error_set(&at->owner->err, ERROR_FATAL, "%s failed and gave no reason",
                  at->component->type);
    return ok;
}

bool worker_save(stage *at, buffer *state)
{
    state->size = 0;
    at->owner->saving = state;
    const bool ok = !at->component->save || worker_outcome(at, at->component->save(&at->context));
    at->owner->saving = NULL;
    return ok;
}

bool worker_failure(const worker *self, error *err)
{
    *err = self->err;
    return false;
}
