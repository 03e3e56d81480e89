#include "engine/job.h"

#include "base/memory.h"
#include "engine/resume.h"
#include "engine/step_run.h"
#include "engine/step_setup.h"
#include "spec/secrets.h"

#include <stdlib.h>

bool job_check(const job_spec *job, param_values params, diagnostics *found)
{
    arena pool = {0};
    execution run = {.job = job, .scope = {.params = params}};
    bool ok = spec_bind_job(&pool, job, &run.scope, &run.settings, found);
    if (!ok)
        run.settings.memory = INT64_MAX;
    for (size_t i = 0; i < job->step_count; i++) {
        step checked;
        ok = step_prepare(&checked, &run, i, found) && ok;
        step_free(&checked);
    }
    secrets_hide_in_diagnostics(job, params, found);
    arena_free(&pool);
    return ok;
}

static bool fail_with_first(const diagnostics *found, error *err)
{
    error_set(err, ERROR_USAGE, "%s", diagnostic_text(found->pool, found->first));
    return error_hint(err, "%s", found->first->hint ? found->first->hint : "");
}

static bool claim_instance(execution *run, arena *pool, error *err)
{
    const job_spec *const job = run->job;
    diagnostics found = {.pool = pool};
    if (!spec_bind_job(pool, job, &run->scope, &run->settings, &found))
        return fail_with_first(&found, err);
    stored_param *const params = ARENA_NEW(pool, stored_param, job->param_count);
    for (size_t i = 0; i < job->param_count; i++)
        params[i] =
            (stored_param){job->params[i].name, run->scope.params[i], job->params[i].identifying};
    const claim_request request = {job->file->name, job->name, params, job->param_count,
                                   run->settings.workdir ? run->settings.workdir
                                                         : run->store->folder};
    if (!repository_claim(run->store, &request, pool, &run->held, err))
        return false;
    run->scope.instance = run->held.instance;
    run->folder = work_folder_at(pool, run->held.workdir, run->held.id, run->held.token);
    if (run->listener.job_began)
        run->listener.job_began(run->listener.context, &run->held);
    return true;
}

static bool prepare_steps(const execution *run, step *steps, arena *pool, error *err)
{
    diagnostics found = {.pool = pool};
    bool ok = true;
    for (size_t i = 0; i < run->job->step_count; i++)
        ok = step_prepare(&steps[i], run, i, &found) && ok;
    return ok || fail_with_first(&found, err);
}

static bool run_steps(const execution *run, step *steps, error *err)
{
    for (size_t i = 0; i < run->job->step_count; i++) {
        step *const next = &steps[i];
        if (next->status == STATUS_COMPLETED)
            continue;
        if (next->plan.takes_from >= 0 && !next->commits.any)
            ledger_take_over(&next->files, &steps[next->plan.takes_from].files);
        if (!step_run(next, err))
            return error_wrap(err, "%s/%s", run->job->name, next->plan.name);
    }
    return true;
}

/* What it sent before its first checkpoint must come again under this instance's keys. */
static bool may_have_sent(const step *self)
{
    for (size_t i = 0; self->began_writing && i < self->plan.component_count; i++)
        if (self->members[i].traits & BATCHRUN_TRAIT_ADDS && !step_component(self, i)->commit)
            return true;
    return false;
}

static bool any_work_is_kept(const step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (steps[i].commits.any || steps[i].commits.broken || may_have_sent(&steps[i]))
            return true;
    return false;
}

/* An instance that fails with nothing to resume from, as on a mistyped path, is not left waiting.
 */
static void record_interruption(const execution *run, bool nothing_kept, const error *cause)
{
    error unrecorded; /* then the next claim finds this execution dead, which is as good */
    const bool stopped = cause->class == ERROR_STOPPED;
    const bool abandon = nothing_kept && !stopped &&
                         work_folder_sweep(&run->folder, (batchrun_list){0}, &unrecorded);
    repository_complete(run->store, &run->held, stopped ? STATUS_STOPPED : STATUS_FAILED, abandon,
                        stopped ? NULL : cause, &unrecorded);
}

static bool execute(const execution *run, const job_request *request, arena *pool, error *err)
{
    const size_t count = run->job->step_count;
    step *const steps = memory_zeroed(count, sizeof *steps);
    const bool ready =
        prepare_steps(run, steps, pool, err) &&
        (!run->held.resumed || resume_steps(run, steps, request->fresh, request->force, err));
    const bool completed =
        ready && run_steps(run, steps, err) &&
        work_folder_sweep(&run->folder, (batchrun_list){0}, err) &&
        repository_complete(run->store, &run->held, STATUS_COMPLETED, false, NULL, err);
    if (!completed)
        record_interruption(run, (ready || !run->held.resumed) && !any_work_is_kept(steps, count),
                            err);
    for (size_t i = 0; i < count; i++)
        step_free(&steps[i]);
    free(steps);
    return completed;
}

bool job_run(const job_request *request, int64_t *number, error *err)
{
    arena pool = {0};
    execution run = {.job = request->job,
                     .scope = {.params = request->params},
                     .threads = request->threads,
                     .executor = &thread_executor,
                     .stop = request->stop,
                     .listener = request->listener,
                     .store = request->store};
    const bool claimed = claim_instance(&run, &pool, err);
    *number = claimed ? run.held.token : 0;
    supervisor children = supervisor_for(run.held.lock);
    run.children = &children;
    const bool completed = claimed && execute(&run, request, &pool, err);
    supervisor_end(&children);
    arena_free(&pool);
    return completed;
}
