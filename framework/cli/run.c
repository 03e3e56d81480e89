/* batchrun run: starts or resumes a job. */

#include "cli/command.h"
#include "cli/display.h"
#include "cli/log.h"
#include "cli/report.h"
#include "cli/signals.h"
#include "engine/job.h"

#include <unistd.h>

static bool writes_to_dash(const component_plan *component)
{
    const batchrun_component *const descriptor = component->descriptor;
    if (descriptor->kind == BATCHRUN_READER)
        return false;
    for (const batchrun_option *option = descriptor->options; option && option->name; option++) {
        const char *path = NULL;
        if (option->type == BATCHRUN_PATH)
            memcpy(&path, (const char *)component->state + option->offset, sizeof path);
        if (path && strcmp(path, "-") == 0)
            return true;
    }
    return false;
}

static bool uses_standard_output(invocation *call, param_values params)
{
    diagnostics ignored = {.pool = &call->pool};
    for (size_t i = 0; i < call->job->step_count; i++) {
        step_plan plan;
        if (!spec_bind_step(&call->pool, call->job, i, &(bind_scope){.params = params}, &plan,
                            &ignored))
            continue;
        for (size_t j = 0; j < plan.component_count; j++)
            if (writes_to_dash(&plan.components[j]))
                return true;
    }
    return false;
}

static void print_json(void *out, const execution_report *report)
{
    output_json(out, report_json(report));
}

static exit_code run_job(invocation *call, param_values params, int64_t now, repository *store)
{
    display screen = display_for(call->job->name, call->given.verbosity);
    /* The bar would garble records that go to the same terminal. */
    if (screen.bar && isatty(STDOUT_FILENO) && uses_standard_output(call, params))
        screen.bar = false;
    const job_request request = {
        .job = call->job,
        .params = params,
        .now = now,
        .series = spec_series(&call->pool, call->job, call->settings, params),
        .store = store,
        .threads = call->given.threads,
        .fresh = call->given.fresh,
        .force = call->given.force,
        .stop = signals_catch_stop(),
        .listener = log_listener(call->log, display_listener(&screen)),
    };
    error err;
    execution_filter this_run = {.file = call->file->name, .job = call->job->name};
    const bool completed = job_run(&request, &this_run.execution, &err);
    display_clear(&screen);
    const exit_code code = log_outcome(call->log, completed ? NULL : &err);
    if (!call->given.json || !this_run.execution ||
        repository_executions(store, &this_run, print_json, &call->out, &err))
        return code;
    console_complain(err.message, err.hint);
    return completed ? EXIT_FAILED : code;
}

static exit_code perform(invocation *call)
{
    param_values params = NULL;
    const param_origin origin = command_origin(call);
    if (!command_resolve(call, origin, &params))
        return EXIT_USAGE;
    error err;
    repository *const store = command_open_state(call, REPOSITORY_WRITE, &err);
    if (!store)
        return log_outcome(call->log, &err);
    const exit_code code = run_job(call, params, origin.now, store);
    repository_close(store);
    return code;
}

const command run_command = {
    .name = "run",
    .operands = "FILE JOB [name=value ...]",
    .help = "Run a job, or resume it if it is unfinished",
    .job = JOB_REQUIRED,
    .takes_settings = true,
    .perform = perform,
};
