#include "engine/flow_step.h"

#include "base/clock.h"
#include "engine/condition.h"
#include "engine/flow_run.h"
#include "engine/group.h"
#include "engine/hooks.h"
#include "engine/results.h"
#include "engine/step_run.h"

#include <inttypes.h>

static bool save_record(const flow_step *self, error *err)
{
    const execution *const run = &self->owner->run;
    return flow_step_is_hook(self) ||
           repository_checkpoint(run->store, &run->held, &self->record, 1, err);
}

/* For a step whose components do not commit its outcome. */
static bool record_outcome(flow_step *self, run_status status, step_results results, error *err)
{
    step_record *const record = &self->record;
    const char *const standing = record->route;
    record->status = status;
    record->results = results;
    record->route = standing ?: routes_choose(self->spec, results_outcome(record));
    if (save_record(self, err))
        return true;
    record->route = standing;
    return false;
}

/* If it cannot be recorded, no route is taken, and a resume tries the step again. */
static bool record_failure(flow_step *self, const error *cause)
{
    error unrecorded;
    record_outcome(self, STATUS_FAILED,
                   results_with_failure(&self->owner->run, &self->pool, (step_results){0}, cause),
                   &unrecorded);
    return false;
}

static bool run_nested(flow_step *self, error *err)
{
    const bool completed = flow_run(self->nested, err);
    if (completed || err->class != ERROR_UNDONE)
        hooks_run_at_end(self->nested, completed ? NULL : err);
    return completed;
}

/* It has no counters: its steps have records of their own. */
static bool run_container(flow_step *self, error *err)
{
    if ((self->nested ? run_nested : group_run_members)(self, err))
        return record_outcome(self, STATUS_COMPLETED, (step_results){0}, err);
    return !error_interrupts(err) && record_failure(self, err);
}

static bool count_start(flow_step *self, error *err)
{
    const int64_t limit = self->body->plan.start_limit;
    step_record *const record = &self->record;
    if (limit && record->starts >= limit) {
        error_set(err, ERROR_USAGE,
                  "it has been started %" PRId64 " times, which is its start_limit",
                  record->starts);
        return error_hint(err,
                          "raise start_limit, start over with --fresh, or use `batchrun abandon`");
    }
    record->starts++;
    record->status = STATUS_STARTED;
    return !limit || save_record(self, err);
}

static bool take_over_files(flow_step *self, error *err)
{
    step *const taker = self->body;
    if (taker->plan.takes_from < 0 || taker->commits.any)
        return true;
    const flow_step *const owner = &self->owner->steps[taker->plan.takes_from];
    if (!owner->body || owner->body->status != STATUS_COMPLETED)
        return error_set(err, ERROR_FATAL,
                         "it needs the work files of \"%s\", which has not completed", owner->name);
    ledger_take_over(&taker->files, &owner->body->files);
    return true;
}

static bool run_components(flow_step *self, error *err)
{
    step *const body = self->body;
    body->record = self->record;
    const bool completed = take_over_files(self, err) && step_run(body, err);
    self->record = body->record;
    /* A decision that may not have been committed is not acted on. */
    if (body->commits.broken && !body->route_stands)
        self->record.route = NULL;
    return completed;
}

static bool run_watched(flow_step *self, const atomic_int *outer_stop, error *err)
{
    const step_plan *const plan = &self->body->plan;
    watch watched = {.name = self->run.transient ? NULL : self->name,
                     .started = self->record.started,
                     .halt = self->spec->is_timed ? &self->halt : NULL,
                     .outer = outer_stop,
                     .deadline = plan->timeout ? clock_steady() + plan->timeout : 0};
    watcher_add(self->run.watching, &watched);
    const bool completed = plan->component_count
                               ? run_components(self, err) || flow_step_blame(self, err)
                               : run_container(self, err);
    watcher_remove(self->run.watching, &watched);
    return completed;
}

/* Work that has begun goes on, whatever the condition would say now. */
static bool is_wanted(const flow_step *self, bool *wanted, error *err)
{
    const execution *const run = &self->owner->run;
    *wanted = !self->spec->when || flow_step_has_work(self);
    return *wanted || condition_holds(run->job, flow_step_index(self), self->spec->when,
                                      &run->scope, wanted, err);
}

static const atomic_int *outer_stop_of(const flow_step *self)
{
    static const atomic_int never;
    const flow *const owner = self->owner;
    if (flow_step_is_hook(self))
        return &never;
    return self->spec->parent < 0 ? owner->run.stop : owner->steps[self->spec->parent].run.stop;
}

/* The job was checked before it began, so the fault lies in a value that a step has given since. */
static bool fail_to_start(flow_step *self, error *err)
{
    err->class = ERROR_FATAL;
    if (self->spec->is_group || self->spec->nested)
        return flow_step_blame(self, err) || record_failure(self, err);
    return record_failure(self, err) || flow_step_blame(self, err);
}

bool flow_step_run(flow_step *self, error *err)
{
    static const step_result passed_over = {"status", RESULT_PASSED_OVER, ""};
    const atomic_int *const stop = outer_stop_of(self);
    bool wanted = true;
    if (*stop)
        return step_interruption(stop, err) || flow_step_blame(self, err);
    self->record.started = clock_wall();
    if (!is_wanted(self, &wanted, err) || (wanted && !flow_step_ready(self, err)))
        return fail_to_start(self, err);
    if (!wanted)
        return record_outcome(self, STATUS_COMPLETED, (step_results){&passed_over, 1}, err);
    return count_start(self, err) ? run_watched(self, stop, err) : flow_step_blame(self, err);
}
