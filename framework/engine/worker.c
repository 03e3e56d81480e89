#include "engine/worker.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/plugins.h"

#include <stdlib.h>

#define CACHE_LINE 64
#define MOST_GROWTH (256 * MIB)
/* Escapes alone can make a record six times as long. */
#define USUAL_GROWTH 8

/* Two workers' memory never shares a cache line. */
static void *worker_memory(size_t size)
{
    const size_t padded = (size / CACHE_LINE + 1) * CACHE_LINE;
    void *const memory = memory_required(aligned_alloc(CACHE_LINE, padded));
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
            .spans_wanted = i + 1 < count &&
                            (i + 1 < owner->first_branch || owner->branches == 1) &&
                            (step_component(owner, i + 1)->flags & BATCHRUN_TAKES_SPANS),
            .run = &owner->members[i].run,
            .schema = &owner->members[i].received,
            .emitted = &owner->members[i].emitted,
        };
        self->stages[i] = (stage){
            .context = context, .component = component, .part = &owner->members[i], .owner = self};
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
        at->begun = !step_leaves_out(owner, i);
        if (at->begun && at->component->start &&
            !worker_outcome(at, at->component->start(&at->context)))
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
        buffer_free(&at->fates);
        buffer_free(&at->kept);
    }
    free(self->stages);
    range_free(&self->part);
    buffer_free(&self->reader_state);
    buffer_free(&self->bad_records);
    buffer_free(&self->taken);
    buffer_free(&self->spooled);
    buffer_free(&self->spooled_heap);
    arena_free(&self->scratch);
    self->stages = NULL;
}

const plugin_file *worker_plugin(batchrun_context *context)
{
    const step *const owner = step_of(context);
    return owner->plan.components[((stage *)context)->part - owner->members].plugin;
}

void worker_adopt(batchrun_context *context, batchrun_stamp stamp, void *whole, const void *given)
{
    plugins_adopt(worker_plugin(context), stamp, whole, given);
}

bool worker_outcome(stage *at, bool ok)
{
    if (!ok && !at->owner->err.message[0])
        error_set(&at->owner->err, ERROR_FATAL, "%s failed and gave no reason",
                  at->component->type);
    return ok;
}

bool worker_collect(stage *at, bool (*give)(batchrun_context *), buffer *bytes)
{
    bytes->size = 0;
    at->owner->saving = bytes;
    const bool ok = worker_call(at, give);
    at->owner->saving = NULL;
    return ok;
}

bool worker_call(stage *at, bool (*function)(batchrun_context *))
{
    return !function || worker_outcome(at, function(&at->context));
}

uint64_t worker_line(worker *self, const char *at)
{
    const batchrun_chunk *const chunk = self->chunk;
    if (!chunk || (uintptr_t)at - (uintptr_t)chunk->text.data > chunk->text.size)
        return 0;
    if (!self->counted_to) {
        self->counted_to = chunk->text.data;
        self->counted_lines = chunk->first_line;
    }
    const char *const from = self->counted_to;
    const cpu_level level = self->step->level;
    const char line_end = self->line_end ? self->line_end : self->step->in.line_end;
    if (at >= from)
        self->counted_lines +=
            text_count_byte(level, (batchrun_slice){from, (size_t)(at - from)}, line_end);
    else
        self->counted_lines -=
            text_count_byte(level, (batchrun_slice){at, (size_t)(from - at)}, line_end);
    self->counted_to = at;
    return self->counted_lines;
}

bool worker_may_hold(batchrun_context *context, size_t size)
{
    worker *const self = ((stage *)context)->owner;
    const size_t given = self->chunk ? self->chunk->text.size : 0;
    if (size + self->scratch_size <= USUAL_GROWTH * given + MOST_GROWTH)
        return true;
    error_set(&self->err, ERROR_FATAL, "the records of one chunk have grown by more than %zu MiB",
              MOST_GROWTH / MIB);
    return error_hint(&self->err, "if they are meant to be that large, take fewer at a time, as "
                                  "with `chunk: 100` on the step");
}

bool worker_failure(const worker *self, error *err)
{
    *err = self->err;
    return false;
}
