/* batchrun worker: runs partitions of the file's running jobs. */

#include "cli/command.h"
#include "cli/signals.h"
#include "engine/partition_handover.h"
#include "engine/partition_worker.h"
#include "spec/name_table.h"

#include <inttypes.h>

static void print_notice(void *context, const char *step, const char *text)
{
    (void)step;
    (void)context;
    console_complain(text, NULL);
}

static void print_alarm(void *context, const error *err)
{
    (void)context;
    console_complain(err->message, err->hint);
}

static void print_completed(void *context, const char *job, const char *name, int64_t number)
{
    (void)context;
    console_line("%s/%s: partition %" PRId64 " completed", job, name, number + 1);
}

static bool is_parameter(invocation *call, const char *setting)
{
    const size_t size = strcspn(setting, "=");
    const char *const name = arena_copy(&call->pool, setting, size);
    for (size_t i = 0; setting[size] && i < call->file->job_count; i++)
        if (name_table_get(call->file->jobs[i].param_names, name) >= 0)
            return true;
    return false;
}

static exit_code perform(invocation *call)
{
    /* The word is not shown, since it may hold a secret. */
    for (size_t i = 0; i < call->settings.count; i++)
        if (!is_parameter(call, call->settings.items[i])) {
            command_refuse_usage(&worker_command, call,
                                 "only name=value for a parameter of a job may follow the file");
            return EXIT_USAGE;
        }
    const partition_handover told = partition_handover_take(&call->pool);
    if (told.state) {
        call->given.state = told.state;
        call->settings = told.settings;
    }
    error err;
    repository *const store = command_open_state(call, REPOSITORY_WRITE, &err);
    if (!store)
        return command_fail(&err);
    const verbosity level = call->given.verbosity;
    const worker_request request = {
        .file = call->file,
        .store = store,
        .settings = call->settings,
        .origin = command_origin(call),
        .instance = told.instance,
        .step = told.step,
        .threads = call->given.threads,
        .once = call->given.once,
        .stop = signals_catch_stop(),
        .listener = {.notice = level == VERBOSITY_QUIET ? NULL : print_notice,
                     .alarm = print_alarm},
        .completed = level == VERBOSITY_VERBOSE ? print_completed : NULL,
    };
    size_t faults = 0;
    const bool ok = partition_worker_run(&request, &faults, &err);
    repository_close(store);
    if (!ok)
        return err.class == ERROR_STOPPED ? EXIT_STOPPED : command_fail(&err);
    return faults ? EXIT_FAILED : EXIT_DONE;
}

const command worker_command = {
    .name = "worker",
    .operands = "FILE [name=value ...]",
    .help = "Run partitions of the file's running jobs, until stopped",
    .takes_settings = true,
    .perform = perform,
};
