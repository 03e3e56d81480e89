/* Which instances a command runs, and in what order. */
#include "engine/job.h"

#include "base/url.h"
#include "engine/attempt.h"
#include "engine/condition.h"
#include "engine/flow.h"
#include "engine/memo.h"
#include "spec/secrets.h"

#include <inttypes.h>

PRINTF_LIKE(4, 5)
static void notify(const job_request *request, arena *pool, const char *about, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (request->listener.notice)
        request->listener.notice(request->listener.context, about,
                                 arena_format_list(pool, format, arguments));
    va_end(arguments);
}

static bool describe_claim(const job_request *request, arena *pool, claim_request *wanted,
                           error *err)
{
    const job_spec *const job = request->job;
    diagnostics found = {.pool = pool};
    job_settings settings;
    if (!spec_bind_job(pool, job, &(bind_scope){.params = request->params}, &settings, &found))
        return flow_fail_with(&found, err);
    stored_param *const params = ARENA_NEW(pool, stored_param, job->param_count);
    for (size_t i = 0; i < job->param_count; i++)
        params[i] = (stored_param){job->params[i].name,
                                   job->params[i].secret ? SECRET_MASK
                                                         : url_shown(pool, request->params[i]),
                                   job->params[i].identifying};
    *wanted = (claim_request){.file = job->file->name,
                              .job = job->name,
                              .params = params,
                              .param_count = job->param_count,
                              .workdir = settings.workdir ?: request->store->folder,
                              .created = request->now,
                              .series = request->series,
                              .content = request->content,
                              .exclusive = job->schedule != NULL,
                              .firing = request->firing,
                              .once = settings.once || request->content};
    return condition_allows_overlap(job, request->params, &wanted->overlap, err);
}

/* The instance's own identifying values, and the command's other ones. A default that is made from
 * an identifying value follows that value. */
static param_values params_of(const job_request *request, const claim *held, arena *pool)
{
    const job_spec *const job = request->job;
    if (held->own)
        return request->params;
    const char **const values = ARENA_NEW(pool, const char *, job->param_count);
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        const bool derived = param->date || (param->fallback && strstr(param->fallback, "${"));
        values[i] = request->params[i];
        for (size_t j = 0; j < held->param_count; j++)
            if (!param->secret && (param->identifying || derived || !values[i]) &&
                !strcmp(held->params[j].name, param->name))
                values[i] = url_restored(pool, held->params[j].value, request->params[i]);
    }
    return values;
}

const char *job_identity_text(arena *pool, const stored_param *params, size_t count)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        if (params[i].identifying && *params[i].value)
            text = arena_format(pool, "%s %s=%s", text, params[i].name, params[i].value);
    return text;
}

/* It may be a change that was taken back, or an old file that was sent by mistake. */
static void mention_old_content(const job_request *request, arena *pool, bool adds_rows)
{
    const job_spec *const job = request->job;
    const char *const path = request->params[job->each - job->params];
    notify(
        request, pool, NULL,
        "%s: %s is passed over, since it equals an earlier file of that name, though not the last;"
        " to take it again, add %s=%s --fresh%s",
        job->name, path, job->each->name, path, adds_rows ? " --force" : "");
}

static bool pass_over_finished(const job_request *request, const claim_request *wanted,
                               const claim *found, arena *pool, error *err)
{
    if (request->content) {
        if (found->superseded)
            mention_old_content(request, pool, memo_rows_added(found->memo) > 0);
        return true;
    }
    const char *const name =
        arena_format(pool, "%s%s", request->job->name,
                     job_identity_text(pool, wanted->params, wanted->param_count));
    const remote_settings remote =
        remote_defaults(request->job->file->registry->sources, request->stop);
    const char *changed = NULL;
    if (!memo_find_changed_input(pool, found->memo, &remote, &changed, err))
        return false;
    if (changed) {
        error_set(err, ERROR_USAGE, "%s has already completed, but %s has changed since", name,
                  changed);
        error_hint(err,
                   memo_rows_added(found->memo)
                       ? "remove the rows that it added, and add --fresh --force to run it again"
                       : "add --fresh to run it again");
        attempt_announce_refusal(request, wanted, err);
        return false;
    }
    notify(request, pool, NULL, "%s has already completed; --fresh runs it again", name);
    return true;
}

static bool allow_second_run(const job_request *request, const claim *found, arena *pool,
                             error *err)
{
    const uint64_t rows = memo_rows_added(found->memo);
    error_set(err, ERROR_USAGE,
              "%s: %" PRIu64 " committed rows stay, and --fresh would add them again",
              request->job->name, rows);
    if (rows && request->force)
        notify(request, pool, NULL, "%s: %" PRIu64 " committed rows stay", request->job->name,
               rows);
    return !rows || request->force || error_hint(err, "remove those rows, and add --force");
}

static bool explain_blockage(const job_request *request, const claim *held, arena *pool, error *err)
{
    const char *const values = job_identity_text(pool, held->params, held->param_count);
    const bool blocks = request->firing ? request->series != NULL : !held->own;
    if (!blocks || err->class == ERROR_STOPPED)
        return false;
    return error_hint(
        err, "%s%slater instances wait for this one; to give it up: batchrun abandon %s %s%s",
        arena_text(pool, err->hint), err->hint[0] ? "; " : "", request->job->file->shown,
        request->job->name, values);
}

typedef struct {
    const job_request *request;
    arena *pool;
} reminder;

/* Days that another command line has left unfinished are not ours to run, but are not kept quiet.
 */
static void mention_unfinished(void *context, const execution_report *report)
{
    const reminder *const given = context;
    if (report->status != STATUS_STARTED)
        notify(given->request, given->pool, NULL, "%s%s is still unfinished; run it, or abandon it",
               report->job, job_identity_text(given->pool, report->params, report->param_count));
}

/* A step that has lost its transaction is taken up by a new execution, as after a kill. */
static bool run_instance(job_request request, claim held, arena *pool, int64_t *number, error *err)
{
    const param_values params = params_of(&request, &held, pool);
    const claim_request again = {
        .file = request.job->file->name, .job = request.job->name, .instance = held.instance};
    for (; held.token; request.fresh = false) {
        *number = held.token;
        if (attempt_run(&request, &held, params, err))
            return true;
        if (err->class != ERROR_UNDONE)
            return false;
        err->class = ERROR_FATAL;
        backoff_count_failure(&request.setbacks);
        notify(&request, pool, err->step, "%s; going back to the last checkpoint", err->message);
        if (!repository_claim(request.store, &again, pool, &held, err))
            return false;
    }
    return false;
}

static bool run_in_order(job_request request, claim_request wanted, arena *pool, int64_t *number,
                         error *err)
{
    for (;;) {
        claim held;
        /* Another command may have begun on what this one only picks up in passing. */
        if (!repository_claim(request.store, &wanted, pool, &held, err))
            return wanted.only_pending && err->class == ERROR_BUSY;
        if (held.token) {
            if (!run_instance(request, held, pool, number, err))
                return explain_blockage(&request, &held, pool, err);
            request.fresh = false;
            wanted.only_pending |= held.own || wanted.firing;
            wanted.firing = NULL;
        } else if (wanted.only_pending || (wanted.firing && !held.finished_execution)) {
            return true;
        } else if (request.fresh && allow_second_run(&request, &held, pool, err)) {
            wanted.once = false;
        } else {
            *number = request.fresh || request.content ? 0 : held.finished_execution;
            return !request.fresh && pass_over_finished(&request, &wanted, &held, pool, err);
        }
        if (wanted.only_pending && !wanted.series && !wanted.overlap)
            return true;
    }
}

bool job_run(const job_request *request, int64_t *number, error *err)
{
    arena pool = {0};
    claim_request wanted;
    const execution_filter others = {
        .file = request->job->file->name, .job = request->job->name, .unfinished = true};
    *number = 0;
    const bool completed = describe_claim(request, &pool, &wanted, err) &&
                           run_in_order(*request, wanted, &pool, number, err);
    error unknown; /* the run's own result stands */
    if (completed && request->job->dated && !request->content && !request->firing)
        repository_executions(request->store, &others, mention_unfinished,
                              &(reminder){request, &pool}, &unknown);
    arena_free(&pool);
    return completed;
}

bool job_abandon(const job_request *request, int64_t instance, error *err)
{
    arena pool = {0};
    const claim_request wanted = {
        .file = request->job->file->name, .job = request->job->name, .instance = instance};
    claim held;
    const bool ok =
        repository_claim(request->store, &wanted, &pool, &held, err) &&
        (!held.token || attempt_abandon(request, &held, params_of(request, &held, &pool), err));
    arena_free(&pool);
    return ok;
}
