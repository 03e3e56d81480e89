/* batchrun run: starts or resumes a job. */

#include "cli/command.h"
#include "cli/display.h"
#include "cli/log.h"
#include "cli/report.h"
#include "cli/schedule_process.h"
#include "cli/signals.h"
#include "engine/drop_folder.h"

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
    bool many;      /* it takes a whole drop folder, so its JSON is an array */
    bool shown;     /* the JSON of the instance that has just ended */
    bool attention; /* an instance has completed, but asks for it */
    exit_code code;
} run_state;

static void print_json(void *context, const execution_report *report)
{
    run_state *const run = context;
    (run->many ? output_json_item : output_json)(&run->call->out, report_json(report));
    run->shown = true;
}

static bool show_execution(run_state *run, int64_t execution, error *err)
{
    const job_spec *const job = run->call->job;
    const execution_filter filter = {
        .file = job->file->name, .job = job->name, .execution = execution};
    run->shown = false;
    if (!repository_executions(run->store, &filter, print_json, run, err))
        return false;
    if (!run->shown) /* It ran only once, and its history has been purged. */
        print_json(run, &(execution_report){.job = job->name,
                                            .execution = execution,
                                            .status = STATUS_COMPLETED,
                                            .instance_status = STATUS_COMPLETED});
    return true;
}

static void conclude(void *context, int64_t execution, const error *failure)
{
    run_state *const run = context;
    display_clear(&run->screen);
    if (run->call->given.firing && failure && failure->class == ERROR_BUSY) {
        run->code = EXIT_BUSY; /* no news to the scheduler, which waits */
        return;
    }
    exit_code code = log_outcome(run->call->log, failure);
    error err;
    if (run->call->given.json && execution && !show_execution(run, execution, &err)) {
        console_complain(err.message, err.hint);
        code = failure ? code : EXIT_FAILED;
    }
    if (code == EXIT_DONE && run->attention)
        code = EXIT_FAILED;
    if (code != EXIT_DONE && run->code != EXIT_FAILED)
        run->code = run->many && code == EXIT_USAGE ? EXIT_FAILED : code;
}

static void run_folder(run_state *run, const job_request *request)
{
    error err;
    run->many = !request->params[request->job->each - request->job->params];
    if (!drop_folder_run(request, conclude, run, &err))
        conclude(run, 0, &err);
    if (*request->stop && run->code == EXIT_FAILED)
        run->code = EXIT_STOPPED;
    if (run->many && run->call->given.json)
        output_json_end(&run->call->out);
}

static exit_code run_job(invocation *call, param_values params, int64_t now,
                         const schedule_firing *firing, repository *store)
{
    run_state run = {call, store, display_for(call->job->name, call->given.verbosity),
                     .code = EXIT_DONE};
    /* The bar would garble records that go to the same terminal. */
    if (run.screen.bar && isatty(STDOUT_FILENO) && uses_standard_output(call, params))
        run.screen.bar = false;
    const job_request request = {
        .job = call->job,
        .params = params,
        .now = now,
        /* A backfill keeps its own order, and neither waits for the coming days nor holds them up.
         */
        .series = firing && *firing->track
                      ? firing->track
                      : spec_series(&call->pool, call->job, call->settings, params),
        .firing = firing,
        .store = store,
        .attention = &run.attention,
        .threads = call->given.threads,
        .fresh = call->given.fresh,
        .force = call->given.force,
        .stop = signals_catch_stop(),
        .listener = log_listener(call->log, display_listener(&run.screen)),
    };
    if (call->job->each) {
        run_folder(&run, &request);
        return run.code;
    }
    error err;
    int64_t execution = 0;
    const bool completed = job_run(&request, &execution, &err);
    conclude(&run, execution, completed ? NULL : &err);
    return run.code;
}

static bool resolve(invocation *call, param_origin origin, param_values *params)
{
    const job_spec *const job = call->job;
    if (!job->each)
        return command_resolve(call, origin, params);
    if (!spec_resolve_folder_params(&call->pool, job, call->settings, origin, params, &call->found))
        return false;
    if (call->given.fresh && !(*params)[job->each - job->params])
        diagnostics_add(&call->found, (source_place){0},
                        arena_format(&call->pool, "name one file, with %s=PATH", job->each->name),
                        "--fresh would run every file of the drop folder again");
    return job_check(job, *params, &call->found) && !call->found.count;
}

static exit_code perform(invocation *call)
{
    param_values params = NULL;
    param_origin origin = command_origin(call);
    schedule_firing firing;
    if ((call->given.firing && !schedule_process_begin(call, &firing, &origin)) ||
        !resolve(call, origin, &params))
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
