#include "engine/flow_run.h"

#include "engine/flow_step.h"
#include "engine/progress.h"
#include "engine/results.h"

static bool fail_by_route(const flow *self, error *err)
{
    const flow_step *const cause = flow_cause_of_failure(self);
    const step_results results = cause->record.results;
    const bool failed = cause->record.status == STATUS_FAILED;
    const char *const message = failed ? results_get(results, RESULT_ERROR) : NULL;
    const char *const hint = failed ? results_get(results, RESULT_HINT) : NULL;
    error_set(err, ERROR_FATAL, "%s", message ?: "its outcome is routed to fail");
    error_hint(err, "%s", hint && *hint ? hint : "run the same command to try it again");
    /* A container's message already names the step inside it. */
    const bool named = message && (cause->spec->is_group || cause->spec->nested);
    return named ? error_in_step(err, results_get(results, RESULT_FAILED_STEP))
                 : flow_step_blame(cause, err);
}

static bool stop_by_route(const flow_step *self, error *err)
{
    error_set(err, ERROR_STOPPED, "stopped here, as its route says");
    error_hint(err, "run the same command to go on");
    return flow_step_blame(self, err);
}

/* A failure that is going to be the job's own is told at the end, and an exit code that has a route
 * of its own is expected. */
static void mention_failure(const flow_step *self, const error *err)
{
    const execution *const run = &self->owner->run;
    const char *const route = self->record.route;
    const ptrdiff_t next = routes_follow(run->job, flow_step_index(self), route);
    const bool told_later =
        next >= 0 && run->job->steps[next].doomed && flow_cause_of_failure(self->owner) == self;
    if (!told_later && !routes_target(self->spec, results_outcome(&self->record).exit_code))
        progress_notice(run, err->step, "%s; its route leads to %s", err->message,
                        next >= 0 ? run->job->steps[next].name : route + 1);
}

/* Returns true if there is a route to take from it. */
static bool settle(flow_step *current, error *err)
{
    flow *const owner = current->owner;
    if (flow_step_route(current) || flow_step_run(current, err))
        return true;
    if (current->record.route && current->record.status == STATUS_FAILED) {
        mention_failure(current, err);
        return true;
    }
    if (error_interrupts(err) || flow_cause_of_failure(owner) == current)
        return false;
    /* A failure on the way to `fail` does not hide the one that led there. */
    progress_notice(&owner->run, err->step, "%s", err->message);
    return fail_by_route(owner, err);
}

bool flow_run(flow *self, error *err)
{
    flow_forget_path(self);
    for (ptrdiff_t next = 0; next >= 0;) {
        flow_step *const current = &self->steps[next];
        if (!flow_enter(current, err) || !settle(current, err))
            return false;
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
            return flow_step_blame(current, err);
        }
    }
    return true;
}
