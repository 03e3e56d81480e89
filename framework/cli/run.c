/* batchrun run: starts or resumes a job. */

#include "cli/command.h"
#include "cli/display.h"
#include "cli/log.h"
#include "cli/schedule_process.h"
#include "cli/signals.h"
#include "library/launch.h"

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

typedef struct {
    invocation *call;
    repository *store;
    display screen;
    const job_request *request;
    bool many;      /* it takes a whole drop folder, so its JSON is an array */
    bool attention; /* an instance has completed, but asks for it */
    exit_code code;
} run_state;

static bool show_execution(run_state *run, int64_t execution, error *err)
{
    json_t *const report = launch_report(run->store, run->call->job, execution, err);
    if (report)
        (run->many ? output_json_item : output_json)(&run->call->out, report);
    return report != NULL;
}

static void conclude(void *context, int64_t execution, const error *failure)
{
    run_state *const run = context;
    display_clear(&run->screen);
    if (run->call->given.firing && failure && failure->class == ERROR_BUSY) {
        run->code = EXIT_BUSY; /* no news to the scheduler, which waits */
        return;
    }
    error err = failure ? *failure : (error){0};
    if (failure && run->request->reword) /* what failed outside an instance */
        run->request->reword(run->call, run->request->params, &err);
    exit_code code = log_outcome(run->call->log, failure ? &err : NULL);
    if (run->call->given.json && execution && !show_execution(run, execution, &err)) {
        console_complain(err.message, err.hint);
        code = failure ? code : EXIT_FAILED;
    }
    if (code == EXIT_DONE && run->attention)
        code = EXIT_FAILED;
    if (code != EXIT_DONE && run->code != EXIT_FAILED)
        run->code = run->many && code == EXIT_USAGE ? EXIT_FAILED : code;
}

static exit_code run_job(invocation *call, param_values params, int64_t now,
                         const schedule_firing *firing, repository *store)
{
    run_state run = {call, store, display_for(call->job->name, call->given.verbosity),
                     .code = EXIT_DONE};
    /* The bar would garble records that go to the same terminal. */
    if (run.screen.bar && isatty(STDOUT_FILENO) && uses_standard_output(call, params))
        run.screen.bar = false;
    const bool backfills = firing && *firing->track;
    const job_request request = {
        .job = call->job,
        .params = params,
        .now = now,
        .firing = firing,
        .reword = call->given.firing && !backfills ? schedule_process_reword : NULL,
        .argument = call,
        .store = store,
        .attention = &run.attention,
        .threads = call->given.threads,
        .fresh = call->given.fresh,
        .force = call->given.force,
        .stop = signals_catch_stop(),
        .listener = log_listener(call->log, display_listener(&run.screen)),
    };
    run.request = &request;
    run.many = launch_takes_folder(&request);
    launch_run(&call->pool, request, call->settings, conclude, &run);
    if (call->job->each && *request.stop && run.code == EXIT_FAILED)
        run.code = EXIT_STOPPED;
    if (run.many && call->given.json)
        output_json_end(&call->out);
    return run.code;
}

static exit_code perform(invocation *call)
{
    param_values params = NULL;
    param_origin origin = command_origin(call);
    schedule_firing firing = {.track = ""};
    if ((call->given.firing && !schedule_process_begin(call, &firing, &origin)) ||
        !launch_resolve(call->job, call->settings, origin, call->given.fresh, &params,
                        &call->found))
        return EXIT_USAGE;
    error err;
    repository *const store = command_open_state(call, REPOSITORY_WRITE, &err);
    if (!store)
        return log_outcome(call->log, &err);
    const bool tied = call->given.firing && !call->job->each;
    const exit_code code = run_job(call, params, origin.now, tied ? &firing : NULL, store);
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
