#include "engine/step_run.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/chunk_step.h"
#include "engine/commit.h"
#include "engine/exports.h"
#include "engine/partition_coordinate.h"
#include "engine/progress.h"
#include "engine/rejects.h"
#include "engine/results.h"
#include "engine/retry.h"
#include "engine/spool.h"
#include "engine/step_staging.h"
#include "engine/transactions.h"
#include "engine/worker.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

static bool open_component(stage *at, batchrun_slice saved)
{
    for (tries count = {0};;) {
        at->begun = true;
        if (!at->component->open || worker_outcome(at, at->component->open(&at->context, saved)))
            return true;
        /* What a failed open left in the state is not for another to build on. */
        if (at->component->close || !retry_again(at->owner, &count))
            return false;
    }
}

static bool open_components(step *self, error *err)
{
    unpacker latest = {.rest = self->resumed.states};
    unpacker earlier = {.rest = self->behind.states};
    for (size_t i = 0; i < self->plan.component_count; i++) {
        const batchrun_slice states[] = {unpack_bytes(&latest), unpack_bytes(&earlier)};
        const batchrun_slice saved = states[self->catching_up && !self->members[i].ahead];
        if (i == 0)
            buffer_add(&self->reader_state, saved.data, saved.size);
        if (!step_leaves_out(self, i) && !open_component(&self->lead.stages[i], saved))
            return worker_failure(&self->lead, err);
    }
    return self->role == ROLE_STAGING || rejects_open(self, err);
}

static bool check_count(uint64_t count, const char *verb, int64_t least, int64_t most, error *err)
{
    const bool few = least >= 0 && count < (uint64_t)least;
    if (!few && (most < 0 || count <= (uint64_t)most))
        return true;
    error_set(err, ERROR_FATAL, "%" PRIu64 " records were %s, but expect.%s_%s is %" PRId64, count,
              verb, few ? "min" : "max", verb, few ? least : most);
    return error_hint(
        err, "nothing was published; correct the input or `expect`, then run the same command");
}

static bool check_records_read(const step *self, error *err)
{
    const expectation *const expect = &self->plan.expect;
    return check_count(self->counters.read, "read", expect->min_read, expect->max_read, err);
}

static bool check_expectations(const step *self, error *err)
{
    const expectation *const expect = &self->plan.expect;
    return check_records_read(self, err) &&
           check_count(self->counters.written, "written", expect->min_written, expect->max_written,
                       err);
}

/* A transaction that has failed cannot be taken up again. */
static bool finish_component(stage *at)
{
    for (tries count = {0}; !worker_call(at, at->component->finish);)
        if (at->component->commit || !retry_again(at->owner, &count))
            return false;
    return true;
}

static bool finish_components(step *self, error *err)
{
    self->commits.overtaken = true;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        if (at->begun && !finish_component(at))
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
        self->commits.overtaken = true;
        for (tries count = {0};
             !worker_outcome(tasklet, tasklet->component->call(&tasklet->context, &finished));)
            if (!retry_again(&self->lead, &count))
                return worker_failure(&self->lead, err);
        if (finished)
            return true;
        if (!commit_take_snapshot(self, err) || !commit_now(self, err))
            return false;
    }
}

static bool stage_rows(step *self, lineup whole, error *err)
{
    if (!(step_staging_begin(self, err) && open_components(self, err) &&
          chunk_step_run(self, err) && commit_take_snapshot(self, err) && commit_now(self, err) &&
          check_records_read(self, err) && finish_components(self, err)))
        return false;
    close_components(self);
    step_staging_begin_load(self, whole);
    return true;
}

static bool run_to_completion(step *self, lineup whole, error *err)
{
    return (self->role != ROLE_COORDINATOR || partition_coordinate(self, err)) &&
           (!step_staging_applies(self) || stage_rows(self, whole, err)) &&
           open_components(self, err) && exports_check(self, err) &&
           (step_is_tasklet(self) ? call_until_finished : chunk_step_run)(self, err) &&
           check_expectations(self, err) && finish_components(self, err) &&
           commit_finish(self, err);
}

bool step_interruption(const atomic_int *stop, error *err)
{
    if (*stop != STOP_TIMED_OUT)
        return error_stopped(err);
    error_set(err, ERROR_FATAL, "it timed out");
    return error_hint(err,
                      "raise `timeout` if it needs longer, then run the same command to resume");
}

static bool publish_rejects_so_far(step *self, error *err)
{
    const bool in_spools = self->role == ROLE_STAGING && self->plan.skip.rejects &&
                           (self->counters.skipped || self->last_rejects.size);
    return (!in_spools || (rejects_open(self, err) && spool_write_rejects(self, err))) &&
           rejects_publish_so_far(self, err);
}

/* If this commit fails too, the one before it stands, and the first error is the one to tell. */
static void record_interruption(step *self, error *err)
{
    error later;
    if (err->class == ERROR_STOPPED)
        step_interruption(self->run->stop, err);
    self->status = err->class == ERROR_STOPPED ? STATUS_STOPPED : STATUS_FAILED;
    if (self->status == STATUS_FAILED)
        self->results = results_with_failure(self->run, &self->pool, self->results, err);
    if (!commit_now(self, &later) && err->class == ERROR_STOPPED && self->run->store)
        *err = later;
    if (err->class == ERROR_UNDONE)
        err->class = ERROR_FATAL;
    self->counters = self->commits.latest.counters;
    exports_release(self);
    if (self->status == STATUS_FAILED && !publish_rejects_so_far(self, &later))
        progress_notice(self->run, self->plan.name, "%s", later.message);
}

/* Then it ends as if it had been killed, with nothing more committed and no route taken. */
static bool goes_back(step *self, error *err)
{
    if (err->class != ERROR_UNDONE || !retry_from_checkpoint(self, err))
        return false;
    error superseded;
    commit_await(self, &superseded);
    self->commits.broken = true;
    return true;
}

static void mention_skips(const step *self)
{
    const uint64_t count = self->counters.skipped;
    const char *const rejects = self->plan.skip.rejects;
    if (count && self->run->store && self->role != ROLE_PARTITION && !self->acknowledgement)
        progress_notice(self->run, self->plan.name, "%s/%s: skipped %" PRIu64 " bad record%s; %s%s",
                        self->run->outermost->name, self->plan.name, count, count == 1 ? "" : "s",
                        rejects ? "see " : "set skip.rejects to keep them", rejects ?: "");
}

/* The next step's share of the memory counts on this one's being returned. Under a sanitizer
 * glibc's allocator has not been set up, and two steps that end at once would race to do that. */
static void give_back_memory(void)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    malloc_trim(0);
#endif
}

bool step_run(step *self, error *err)
{
    self->status = STATUS_STARTED;
    self->route_stands = self->record.route;
    self->position = (self->catching_up ? &self->behind : &self->resumed)->position;
    self->workers = memory_zeroed(self->worker_count, sizeof *self->workers);
    self->checkpoint_due = clock_steady() + self->plan.checkpoint_interval;
    self->window_memory = input_may_need_window(&self->in) ? self->in.settings.largest_window : 0;
    self->meter = resources_start();
    progress_begin(self);
    const lineup whole = substitute_current(self);
    const bool completed = run_to_completion(self, whole, err);
    if (!completed && !goes_back(self, err))
        record_interruption(self, err);
    close_components(self);
    if (self->role == ROLE_STAGING || self->role == ROLE_LOADING)
        step_staging_end(self, whole);
    free(self->workers);
    input_close(&self->in);
    ledger_close_files(&self->files);
    /* The next step's share of the memory counts on this one's being returned. */
    if (!step_is_tasklet(self) || self->shared_need)
        give_back_memory();
    progress_end(self);
    if (completed)
        mention_skips(self);
    return completed && transactions_forget(self, err);
}
