/* Looks at a job without running it. */
#include "engine/condition.h"
#include "engine/flow.h"
#include "engine/job.h"
#include "engine/kept_outputs.h"
#include "engine/step_run.h"
#include "spec/nearest.h"
#include "spec/node.h"
#include "spec/secrets.h"

static void check_flow(flow *self, diagnostics *found)
{
    const job_spec *const job = self->run.job;
    for (size_t i = 0; i < job->hooks[HOOK_KINDS]; i++) {
        flow_step *const each = &self->steps[i];
        error err;
        bool holds = false;
        if (each->spec->when &&
            !condition_holds(job, i, each->spec->when, &self->run.scope, &holds, &err))
            diagnostics_add(found, node_get(each->spec->node, "when")->place, err.hint, "%s",
                            err.message);
        kept_outputs_check(each, found);
        if (!flow_step_prepare(each, found))
            i = each->spec->end - 1;
        if (each->nested)
            check_flow(each->nested, found);
        if (!each->spec->is_group)
            flow_step_unprepare(each);
    }
}

static void check_overlap(const flow *self, diagnostics *found)
{
    const job_spec *const job = self->run.job;
    if (!job->overlap)
        return;
    const source_place place = node_get(job->node, "overlap")->place;
    error err;
    bool allows = false;
    if (!condition_allows_overlap(job, self->run.scope.params, &allows, &err))
        diagnostics_add(found, place, err.hint, "%s", err.message);
    else if (job->dated || job->each || self->run.settings.once)
        diagnostics_add(found, place, "leave it out",
                        "`overlap` does not go with a date parameter, `once` or `each`");
}

bool job_check(const job_spec *job, param_values params, diagnostics *found)
{
    const size_t mistakes = found->count;
    atomic_size_t libraries = 0;
    const execution run = {.job = job,
                           .outermost = job,
                           .scope = {.params = params},
                           .share = 1,
                           .libraries = &libraries};
    flow *const checked = flow_new(&run, NULL, NULL, found);
    check_overlap(checked, found);
    check_flow(checked, found);
    flow_free(checked);
    secrets_hide_in_diagnostics(job, params, found);
    return found->count == mistakes;
}

static flow_step *find_chunk_step(flow *self, const char *name, error *err)
{
    const job_spec *const job = self->run.job;
    nearest search = {.typed = name ?: ""};
    for (size_t i = 0; i < job->step_count; i++) {
        if (node_is_null(node_get(job->steps[i].node, "reader")))
            continue;
        if (!name || !strcmp(name, job->steps[i].name))
            return &self->steps[i];
        nearest_offer(&search, job->steps[i].name);
    }
    error_set(err, ERROR_USAGE, "job %s has no step%s%s with a reader", job->name, name ? " " : "",
              search.typed);
    if (search.count)
        error_hint(err, "%s", nearest_hint(&self->pool, &search));
    return NULL;
}

bool job_preview(const job_request *request, const char *step_name, const component_plan *writer,
                 size_t chunk, error *err)
{
    arena pool = {0};
    diagnostics found = {.pool = &pool};
    pthread_mutex_t listening = PTHREAD_MUTEX_INITIALIZER;
    const execution run = {.job = request->job,
                           .outermost = request->job,
                           .scope = {.params = request->params},
                           .share = 1,
                           .executor = &thread_executor,
                           .stop = request->stop,
                           .listener = request->listener,
                           .listening = &listening,
                           .state = request->state,
                           .stand_in = writer};
    flow *const shown = flow_new(&run, NULL, NULL, &found);
    flow_step *const chosen = find_chunk_step(shown, step_name, err);
    bool ok =
        chosen && (flow_step_prepare_with_groups(chosen, &found) || flow_fail_with(&found, err));
    if (ok) {
        chosen->body->plan.chunk = (int64_t)chunk;
        chosen->body->plan.expect = (expectation){-1, -1, -1, -1};
        ok = step_run(chosen->body, err) || (err->class == ERROR_STOPPED && !*request->stop) ||
             flow_step_blame(chosen, err);
    }
    flow_free(shown);
    arena_free(&pool);
    return ok;
}
