#include "engine/step_run.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/chunk_step.h"
#include "engine/commit.h"
#include "engine/progress.h"
#include "engine/worker.h"

#include <malloc.h>
#include <stdlib.h>

static bool open_components(step *self, error *err)
{
    unpacker states = {.rest = self->resumed.states};
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        const batchrun_slice saved = unpack_bytes(&states);
        if (at->component->fetch)
            buffer_add(&self->reader_state, saved.data, saved.size);
        at->begun = true;
        if (at->component->open && !worker_outcome(at, at->component->open(&at->context, saved)))
            return worker_failure(&self->lead, err);
    }
    return true;
}

static bool finish_components(step *self, error *err)
{
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        if (at->component->finish && !worker_outcome(at, at->component->finish(&at->context)))
            return worker_failure(&self->lead, err);
    }
    return true;
}

static void close_components(step *self)
{
    for (unsigned i = 0; i < self->worker_count; i++)
        worker_stop(&self->workers[i]);
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        if (at->begun && at->component->close)
            at->component->close(&at->context);
        at->begun = false;
    }
}

static bool call_until_finished(step *self, error *err)
{
    stage *const tasklet = &self->lead.stages[0];
    for (bool finished = false;;) {
        if (*self->run->stop)
            return error_stopped(err);
        if (!worker_outcome(tasklet, tasklet->component->call(&tasklet->context, &finished)))
            return worker_failure(&self->lead, err);
        if (finished)
            return true;
        if (!commit_take_snapshot(self, err) || !commit_now(self, err))
            return false;
    }
}

static bool run_to_completion(step *self, error *err)
{
    return open_components(self, err) &&
           (step_is_tasklet(self) ? call_until_finished : chunk_step_run)(self, err) &&
           finish_components(self, err) && commit_finish(self, err);
}

/* If this commit fails too, the one before it stands, and the first error is the one to tell. */
static void record_interruption(step *self, error *err)
{
    error later;
    self->status = err->class == ERROR_STOPPED ? STATUS_STOPPED : STATUS_FAILED;
    self->counters = self->commits.latest.counters;
    if (!commit_now(self, &later) && err->class == ERROR_STOPPED)
        *err = later;
}

bool step_run(step *self, error *err)
{
    self->status = STATUS_STARTED;
    self->position = self->resumed.position;
    self->workers = memory_zeroed(self->worker_count, sizeof *self->workers);
    self->checkpoint_due = clock_steady() + self->plan.checkpoint_interval;
    progress_begin(self);
    const bool completed = run_to_completion(self, err);
    if (!completed)
        record_interruption(self, err);
    close_components(self);
    free(self->workers);
    input_close(&self->in);
    ledger_close_files(&self->files);
    malloc_trim(0); /* The next step's share of the memory counts on this one's being returned. */
    progress_end(self);
    return completed;
}
