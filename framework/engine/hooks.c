#include "engine/hooks.h"

#include "base/clock.h"
#include "engine/flow_step.h"
#include "engine/progress.h"
#include "repository/report_json.h"

#include <stdlib.h>

typedef struct {
    const error *cause;
    const char *text;
    arena pool;
} status_wanted;

/* An execution's end is recorded after its hooks, so they are told what it is going to be. */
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
    char *const line = json_dumps(object, 0);
    wanted->text = line ? arena_format(&wanted->pool, "%s\n", line) : wanted->text;
    free(line);
    json_decref(object);
}

/* Hints are written for steps, but no command resumes a hook. Their cure is kept. */
static void report_failure(const flow *self, error *err)
{
    arena pool = {0};
    const char *const rerun = strstr(err->hint, ", then run the ");
    const char *const cure = rerun ? arena_copy(&pool, err->hint, (size_t)(rerun - err->hint))
                             : strstr(err->hint, "same command") ? ""
                                                                 : arena_text(&pool, err->hint);
    error_hint(err, "%s%sa hook's failure does not change the job's outcome", cure,
               *cure ? "; " : "");
    progress_alarm(&self->run, err);
    arena_free(&pool);
}

static void run_kind(flow *self, hook_kind kind, int64_t number, const error *cause)
{
    const job_spec *const job = self->run.job;
    if (job->hooks[kind] == job->hooks[kind + 1])
        return;
    error err = cause ? *cause : (error){0};
    progress_hide_secrets(&self->run, &err);
    status_wanted status = {.cause = cause ? &err : NULL, .text = "{}\n"};
    const execution_filter filter = {
        .file = job->file->name, .job = self->run.outermost->name, .execution = number};
    if (!number)
        describe(&status, &(execution_report){.job = job->name,
                                              .instance = self->run.held.instance,
                                              .status = STATUS_STARTED,
                                              .params = self->run.held.params,
                                              .param_count = self->run.held.param_count});
    else if (!repository_executions(self->run.store, &filter, describe, &status, &err))
        progress_notice(&self->run, NULL, "%s", err.message);
    self->run.status_json = status.text;
    for (size_t i = job->hooks[kind]; i < job->hooks[kind + 1]; i++) {
        flow_step *const hook = &self->steps[i];
        if (!flow_step_run(hook, &err))
            report_failure(self, &err);
        flow_step_unprepare(hook);
        hook->record = (step_record){.name = hook->name};
        hook->halt = 0;
    }
    self->run.status_json = NULL;
    arena_free(&status.pool);
}

void hooks_run_at_end(flow *ended, const error *cause)
{
    const int64_t number = ended->run.held.token;
    if (!cause || cause->class != ERROR_STOPPED)
        run_kind(ended, cause ? HOOK_ON_FAILURE : HOOK_ON_SUCCESS, number, cause);
    run_kind(ended, HOOK_FINALLY, number, cause);
}

void hooks_run_for_killed(flow *self, int64_t number)
{
    run_kind(self, HOOK_ON_FAILURE, number, NULL);
}
