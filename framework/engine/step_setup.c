#include "engine/step_setup.h"

#include "base/memory.h"
#include "engine/commit.h"
#include "engine/host.h"
#include "engine/worker.h"

/* Resident whatever the step is: the program, its libraries, the job file and the repository. */
#define PROCESS_MEMORY (5 * MIB)
#define THREAD_MEMORY (128 * KIB)
/* A range and what is made from it stay in a core's own cache. */
#define RANGE_SIZE (256 * KIB)
#define LONGEST_RECORD (16 * MIB)

static bool check_components(step *self, diagnostics *found)
{
    bool ok = true;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        const error *const err = &self->lead.err;
        if (self->plan.components[i].complete && at->component->check &&
            !worker_outcome(at, at->component->check(&at->context)))
            ok = diagnostics_add(found, self->plan.components[i].place,
                                 err->hint[0] ? err->hint : NULL, "%s", err->message);
        self->lead.err.message[0] = '\0';
    }
    return ok;
}

static void plan_splitting(step *self)
{
    const size_t asked = self->in.settings.request.max_record;
    const size_t fitting = size_min(LONGEST_RECORD, (size_t)self->run->settings.memory / 16);
    const batchrun_component *const next = step_component(self, 1);
    const bool cuts = next->cut && self->lead.stages[0].context.spans_wanted;
    self->splitting = (splitter_settings){
        .range_size = RANGE_SIZE,
        .longest = cuts    ? next->max_uncut
                   : asked ? asked
                           : fitting,
        .hint = cuts ? "check that this file is text, and that `encoding` is right"
                     : "check that the file has this format, or raise the reader's max_record",
        .most_records = (size_t)self->plan.chunk,
    };
    /* An ordered writer holds a chunk's output until its turn. */
    const size_t copies = step_last_component(self)->flags & BATCHRUN_UNORDERED ? 1 : 2;
    self->shared_need += splitter_shared_memory(&self->splitting);
    self->worker_need += copies * splitter_range_memory(&self->splitting);
}

static size_t wanted_workers(const step *self)
{
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (!(step_component(self, i)->flags & BATCHRUN_THREAD_SAFE))
            return 1;
    if (self->run->threads)
        return self->run->threads;
    return self->plan.threads ? (size_t)self->plan.threads : cpu_cores();
}

static bool share_memory(step *self, diagnostics *found)
{
    const size_t memory = (size_t)self->run->settings.memory;
    const size_t fixed = PROCESS_MEMORY + self->shared_need;
    const size_t each = THREAD_MEMORY + self->worker_need;
    if (fixed + each > memory)
        return diagnostics_add(
            found, self->plan.components[0].place,
            arena_format(&self->pool, "set memory to %zuMiB or more", (fixed + each - 1) / MIB + 1),
            "step \"%s\" does not fit in %zuMiB of memory", self->plan.name, memory / MIB);
    /* Workers beyond the first leave half of the room to a writer or tasklet that can use it. */
    const size_t fitting = size_max(1, (memory - fixed) / (2 * each));
    self->worker_count = (unsigned)size_min(wanted_workers(self), fitting);
    self->spare_memory = memory - fixed - self->worker_count * each;
    for (size_t i = 0; i < self->plan.component_count; i++)
        self->lead.stages[i].context.workers = self->worker_count;
    return true;
}

bool step_prepare(step *self, const execution *run, size_t index, diagnostics *found)
{
    const batchrun_list protected = run->store ? run->store->own_files : (batchrun_list){0};
    *self = (step){
        .run = run,
        .index = index,
        .in.settings = {.protected = protected,
                        .spool_folder = run->folder.path,
                        .stop = run->stop},
        .files = {.settings = {&run->folder, index, protected, run->stop},
                  .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    if (!spec_bind_step(&self->pool, run->job, index, &run->scope, &self->plan, found))
        return false;
    worker_prepare(&self->lead, self, &engine_host, 0);
    if (!check_components(self, found))
        return false;
    if (self->reads_bytes)
        plan_splitting(self);
    return share_memory(self, found);
}

void step_forget(step *self)
{
    input_rewind(&self->in);
    ledger_clear(&self->files);
    commit_free(self);
    self->status = STATUS_PENDING;
    self->resumed = (checkpoint){0};
    self->counters = (step_counters){0};
}

void step_free(step *self)
{
    input_close(&self->in);
    ledger_clear(&self->files);
    commit_free(self);
    worker_stop(&self->lead);
    buffer_free(&self->reader_state);
    arena_free(&self->pool);
}
