/* batchrun verify: runs a job undisturbed and then with kills and other thread counts, all in a
 * scratch folder, and compares the results.
 *
 * Every run uses the same folder, since a path may find its way into an output. */

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "cli/verify_compare.h"
#include "cli/verify_copy.h"
#include "io/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define KILL_HINT "a component must save all that it knows, and restore it in open"

typedef struct {
    unsigned threads;
    kill_rule rule;
    const char *what, *hint;
} trial;

static const trial trials[] = {
    {3, KILL_NEVER, "with small chunks on 3 threads",
     "a result must not depend on chunks, threads, the time or chance"},
    {1, KILL_AFTER_CHECKPOINTS, "with kills after checkpoints", KILL_HINT},
    {4, KILL_BEFORE_CHECKPOINTS, "with kills before checkpoints on 4 threads", KILL_HINT},
};

typedef struct {
    invocation *call;
    job_request request;
    verify_redirection to;
    const char *folder; /* of the run under way */
    verify_outcome expected;
    unsigned kills;
    bool keep; /* the scratch folder shows a difference */
} verification;

static bool run_once(verification *self, kill_rule rule, verify_result *result, error *err)
{
    arena *const pool = &self->call->pool;
    verify_remove(self->folder);
    return folder_make(self->to.marks, 0700, err) && folder_make(self->to.mirror, 0700, err) &&
           verify_run(pool, &self->request, &self->to,
                      path_absolute(pool, self->folder, "state.db"), rule, result, err);
}

static bool run_undisturbed(verification *self, error *err)
{
    verify_outcome *const expected = &self->expected;
    if (!run_once(self, KILL_NEVER, &expected->result, err))
        return error_wrap(err, "the undisturbed run did not complete");
    expected->mirror = path_absolute(&self->call->pool, self->to.scratch, "undisturbed");
    self->to.steps = expected->result.steps;
    self->to.step_count = expected->result.step_count;
    return rename(self->to.mirror, expected->mirror) == 0 ||
           error_system(err, errno, "cannot make %s", expected->mirror);
}

static bool run_trial(verification *self, const trial *how, error *err)
{
    verify_outcome found = {.mirror = self->to.mirror};
    verify_difference first;
    self->request.threads = how->threads;
    if (!run_once(self, how->rule, &found.result, err)) {
        err->class = err->class == ERROR_STOPPED ? ERROR_STOPPED : ERROR_FATAL;
        return error_wrap(err, "the run %s did not complete", how->what);
    }
    self->kills += found.result.kills;
    if (!verify_compare(&self->call->pool, &self->to, &self->expected, &found, &first, err))
        return false;
    if (!first.text)
        return true;
    self->keep = true;
    error_set(err, ERROR_FATAL, "%s%s%s: the result differs %s: %s", self->call->job->name,
              first.step ? "/" : "", first.step ?: "", how->what, first.text);
    return error_hint(err, "%s; to see it: diff -r %s %s", how->hint, self->expected.mirror,
                      found.mirror);
}

static bool make_scratch(verification *self, error *err)
{
    arena *const pool = &self->call->pool;
    const char *const given = getenv("TMPDIR");
    const char *const parent =
        path_absolute(pool, self->call->here, given && *given ? given : "/tmp");
    char *const scratch =
        arena_format(pool, "%s/batchrun-verify-XXXXXX", paths_canonical(pool, parent));
    if (!mkdtemp(scratch)) {
        error_system(err, errno, "cannot make a scratch folder in %s", parent);
        return error_hint(err, "set TMPDIR to a folder with room for the job's outputs, twice");
    }
    self->to.scratch = scratch;
    self->folder = path_absolute(pool, scratch, "run");
    self->to.mirror = path_absolute(pool, scratch, "run/files");
    self->to.marks = path_absolute(pool, scratch, "run/copied");
    return true;
}

static exit_code verify(verification *self)
{
    invocation *const call = self->call;
    *call->file->adjuster = (step_adjuster){verify_redirect, &self->to, self->folder};
    if (!job_check(call->job, self->request.params, &call->found))
        return EXIT_USAGE;
    error err;
    bool same = run_undisturbed(self, &err);
    for (size_t i = 0; same && i < COUNT_OF(trials); i++)
        same = run_trial(self, &trials[i], &err);
    if (!same && err.class == ERROR_STOPPED)
        error_hint(&err, "the same command starts over");
    if (!same)
        return command_fail(&err);
    if (call->given.json)
        output_json(&call->out, json_pack("{so sb si}", "job", json_from_text(call->job->name),
                                          "verified", true, "kills", (int)self->kills));
    else if (call->given.verbosity != VERBOSITY_QUIET)
        output_line(&call->out, "%s: the same result with %u kills, and on 1, 3 and 4 threads",
                    call->job->name, self->kills);
    return EXIT_DONE;
}

static exit_code perform(invocation *call)
{
    const param_origin origin = command_origin(call);
    verification self = {
        .call = call,
        .request = {.job = call->job, .now = origin.now, .threads = call->given.threads},
        .to = {.force = call->given.force, .lock = PTHREAD_MUTEX_INITIALIZER}};
    error err;
    if (!command_resolve(call, origin, &self.request.params))
        return EXIT_USAGE;
    self.request.stop = signals_catch_stop();
    if (!make_scratch(&self, &err))
        return command_fail(&err);
    const exit_code code = verify(&self);
    *call->file->adjuster = (step_adjuster){0};
    if (!self.keep)
        verify_remove(self.to.scratch);
    buffer_free(&self.to.outputs);
    arena_free(&self.to.pool);
    return code;
}

const command verify_command = {
    .name = "verify",
    .operands = "FILE JOB [name=value ...]",
    .help = "Test in a scratch folder that kills and threads do not change a job's result",
    .job = JOB_REQUIRED,
    .takes_settings = true,
    .perform = perform,
};
