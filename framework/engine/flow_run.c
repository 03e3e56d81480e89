#include "engine/flow_run.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/condition.h"
#include "engine/progress.h"
#include "engine/results.h"
#include "engine/step_run.h"
#include "engine/step_setup.h"
#include "repository/report_json.h"

#include <inttypes.h>
#include <stdlib.h>

static bool record_outcome(flow_step *self, run_status status, step_results results, error *err)
{
    step_record *const record = &self->record;
    record->status = status;
    record->results = results;
    record->route = routes_choose(self->spec, results_outcome(record));
    const execution *const run = &self->owner->run;
    return self->spec >= run->job->steps + run->job->step_count ||
           repository_checkpoint(run->store, &run->held, record, 1, err);
}

/* ---- Groups ---- */

typedef struct {
    flow_step *group;
    pthread_mutex_t lock;
    size_t next;
    size_t failed; /* the first member that has, or 0 */
    error *err;
} group_run;

static bool run_if_due(flow_step *self, error *err)
{
    return self->record.status == STATUS_COMPLETED || flow_run_step(self, err);
}

static void run_members(void *argument, unsigned index)
{
    (void)index;
    group_run *const shared = argument;
    flow_step *const steps = shared->group->owner->steps;
    pthread_mutex_lock(&shared->lock);
    while (shared->next < shared->group->spec->end) {
        const size_t mine = shared->next;
        shared->next = steps[mine].spec->end;
        pthread_mutex_unlock(&shared->lock);
        error err;
        const bool ok = run_if_due(&steps[mine], &err);
        pthread_mutex_lock(&shared->lock);
        /* A stop outranks a failure, since no route may be taken before every member has ended. */
        const bool outranks = !shared->failed || err.class == ERROR_STOPPED ||
                              (mine < shared->failed && shared->err->class != ERROR_STOPPED);
        if (!ok && outranks) {
            shared->failed = mine;
            *shared->err = err;
        }
    }
    pthread_mutex_unlock(&shared->lock);
}

static bool run_group(flow_step *self, error *err)
{
    group_run shared = {self, PTHREAD_MUTEX_INITIALIZER, (size_t)(self - self->owner->steps) + 1, 0,
                        err};
    self->run.executor->run(self->run.executor, flow_group_width(self), run_members, &shared);
    return !shared.failed;
}

static bool run_nested(flow_step *self, error *err)
{
    const bool completed = flow_run(self->nested, err);
    const int64_t number = self->run.held.token;
    if (completed || err->class != ERROR_STOPPED)
        flow_run_hooks(self->nested, completed ? HOOK_ON_SUCCESS : HOOK_ON_FAILURE, number,
                       completed ? NULL : err);
    flow_run_hooks(self->nested, HOOK_FINALLY, number, completed ? NULL : err);
    return completed;
}

/* Its counters are those of its steps, which have records of their own. */
static bool run_container(flow_step *self, error *err)
{
    const bool completed = (self->nested ? run_nested : run_group)(self, err);
    if (completed)
        return record_outcome(self, STATUS_COMPLETED, (step_results){0}, err);
    error unrecorded; /* then the resume tries the step again, as it does when there is no route */
    if (err->class != ERROR_STOPPED)
        record_outcome(self, STATUS_FAILED, results_of_failure(self->body, err), &unrecorded);
    return false;
}

/* ---- One step ---- */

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
    return !limit || repository_checkpoint(self->run.store, &self->run.held, record, 1, err);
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
    return completed;
}

static bool name_in_error(const flow_step *self, error *err)
{
    progress_hide_secrets(&self->owner->run, err);
    return error_wrap(err, "%s/%s", self->owner->run.outermost->name, self->name);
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
                               ? run_components(self, err) || name_in_error(self, err)
                               : run_container(self, err);
    watcher_remove(self->run.watching, &watched);
    return completed;
}

static bool is_wanted(const flow_step *self, bool *wanted, error *err)
{
    const execution *const run = &self->owner->run;
    /* Work that has begun goes on, whatever the condition would say now. */
    *wanted = !self->spec->when || self->record.checkpoint.size;
    return *wanted || condition_holds(run->job, &run->scope, self->spec->when, wanted, err);
}

static const atomic_int *outer_stop_of(const flow_step *self)
{
    static const atomic_int never;
    const flow *const owner = self->owner;
    if (self->spec >= owner->run.job->steps + owner->run.job->step_count)
        return &never;
    return self->spec->parent < 0 ? owner->run.stop : owner->steps[self->spec->parent].run.stop;
}

bool flow_run_step(flow_step *self, error *err)
{
    static const step_result passed_over = {"status", RESULT_PASSED_OVER, ""};
    const atomic_int *const stop = outer_stop_of(self);
    bool wanted = true;
    if (*stop)
        return step_interruption(stop, err) || name_in_error(self, err);
    self->record.started = clock_wall();
    if (!is_wanted(self, &wanted, err) ||
        (wanted && !(flow_step_ready(self, err) && count_start(self, err))))
        return name_in_error(self, err);
    return wanted ? run_watched(self, stop, err)
                  : record_outcome(self, STATUS_COMPLETED, (step_results){&passed_over, 1}, err);
}

/* ---- Routes ---- */

/* The failure to report is the last one before the steps that only lead to `fail`. */
static bool fail_by_route(const flow *self, error *err)
{
    const flow_step *cause = &self->steps[self->last];
    while (cause->spec->doomed && cause->came_from >= 0)
        cause = &self->steps[cause->came_from];
    const char *const message = results_get(cause->record.results, RESULT_ERROR);
    const char *const hint = results_get(cause->record.results, RESULT_HINT);
    error_set(err, ERROR_FATAL, "%s", message ? message : "its outcome is routed to fail");
    error_hint(err, "%s", hint ? hint : "run the same command to try it again");
    return (message && (cause->spec->is_group || cause->spec->nested)) ? false
                                                                       : name_in_error(cause, err);
}

static bool stop_by_route(const flow_step *self, error *err)
{
    error_set(err, ERROR_STOPPED, "stopped here, as its route says");
    error_hint(err, "run the same command to go on");
    return name_in_error(self, err);
}

static void mention_failure(const flow_step *self, const error *err)
{
    const execution *const run = &self->owner->run;
    const ptrdiff_t next =
        routes_follow(run->job, (size_t)(self - self->owner->steps), self->record.route);
    /* Otherwise it is the job's own error, and is told at the end. */
    if (next < 0 || !run->job->steps[next].doomed || self->spec->doomed)
        progress_notice(run, "%s; going on to %s", err->message,
                        next < 0 ? self->record.route + 1 : run->job->steps[next].name);
}

bool flow_run(flow *self, error *err)
{
    for (ptrdiff_t next = 0; next >= 0;) {
        flow_step *const current = &self->steps[next];
        current->came_from = self->last;
        self->last = next;
        if (!flow_step_route(current) && !flow_run_step(current, err)) {
            if (!current->record.route || current->record.status != STATUS_FAILED) {
                if (err->class == ERROR_STOPPED || !current->spec->doomed || current->came_from < 0)
                    return false;
                progress_notice(&self->run, "%s", err->message);
                return fail_by_route(self, err);
            }
            mention_failure(current, err);
        }
        const char *const route = flow_step_route(current);
        if (!strcmp(route, ROUTE_FAIL))
            return fail_by_route(self, err);
        if (!strcmp(route, ROUTE_STOP))
            return stop_by_route(current, err);
        next = routes_follow(self->run.job, (size_t)next, route);
        if (next < 0 && route[0] != '=') {
            error_set(err, ERROR_USAGE, "its route led to \"%s\", which the job no longer has",
                      route);
            error_hint(err, "put that step back, or start over with --fresh");
            return name_in_error(current, err);
        }
    }
    return true;
}

/* ---- Hooks ---- */

typedef struct {
    const error *cause;
    char *text;
} status_wanted;

static void describe(void *argument, const execution_report *recorded)
{
    status_wanted *const wanted = argument;
    const error *const cause = wanted->cause;
    execution_report report = *recorded;
    if (report.status == STATUS_STARTED) {
        report.status = !cause                          ? STATUS_COMPLETED
                        : cause->class == ERROR_STOPPED ? STATUS_STOPPED
                                                        : STATUS_FAILED;
        report.instance_status = report.status;
        report.ended = clock_wall();
        report.message = cause ? cause->message : NULL;
        report.hint = cause && cause->hint[0] ? cause->hint : NULL;
    }
    json_t *const object = report_json(&report);
    wanted->text = json_dumps(object, 0);
    json_decref(object);
}

void flow_run_hooks(flow *self, hook_kind kind, int64_t number, const error *cause)
{
    const job_spec *const job = self->run.job;
    if (job->hooks[kind] == job->hooks[kind + 1])
        return;
    error err = cause ? *cause : (error){0};
    progress_hide_secrets(&self->run, &err);
    status_wanted status = {cause ? &err : NULL, NULL};
    const execution_filter filter = {
        .file = job->file->name, .job = self->run.outermost->name, .execution = number};
    if (!repository_executions(self->run.store, &filter, describe, &status, &err))
        progress_notice(&self->run, "%s", err.message);
    self->run.status_json = status.text ? status.text : "{}";
    for (size_t i = job->hooks[kind]; i < job->hooks[kind + 1]; i++) {
        flow_step *const hook = &self->steps[i];
        if (!flow_run_step(hook, &err))
            progress_alarm(&self->run, &err);
        flow_step_unprepare(hook);
        hook->record = (step_record){.name = hook->name};
        hook->halt = 0;
    }
    self->run.status_json = NULL;
    free(status.text);
}
