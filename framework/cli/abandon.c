/* batchrun abandon: gives up an unfinished instance. */

#include "cli/command.h"
#include "cli/display.h"
#include "cli/report.h"
#include "engine/job.h"
#include "spec/name_table.h"
#include "spec/secrets.h"

typedef struct {
    invocation *call;
    size_t count;
    buffer lines; /* a text for each, to choose from */
    bool one_series;
    const char *series; /* of the first */
    /* The oldest: */
    int64_t instance;
    const char *name;
    const char **stored; /* its values, by the job's parameters; NULL where it has none */
} candidates;

static void keep_as_oldest(candidates *found, const execution_report *report)
{
    arena *const pool = &found->call->pool;
    const job_spec *const job = found->call->job;
    found->instance = report->instance;
    found->name = report_instance(pool, report);
    found->stored = ARENA_NEW(pool, const char *, job->param_count);
    for (size_t i = 0; i < report->param_count; i++) {
        const ptrdiff_t index = name_table_get(job->param_names, report->params[i].name);
        if (index >= 0 && !job->params[index].secret)
            found->stored[index] = arena_text(pool, report->params[i].value);
    }
}

static void consider(void *context, const execution_report *report)
{
    candidates *const found = context;
    arena *const pool = &found->call->pool;
    if (!found->count++) {
        found->one_series = true;
        found->series = report->series ? arena_text(pool, report->series) : NULL;
    } else if (!found->series || !report->series || strcmp(found->series, report->series) != 0) {
        found->one_series = false;
    }
    if (!found->instance || report->instance < found->instance)
        keep_as_oldest(found, report);
    const char *const line =
        arena_format(pool, "%-15s  %s", report_outcome(report), report_identity(pool, report));
    buffer_add(&found->lines, (const void *)&line, sizeof line);
}

static bool ask_which(const candidates *found, error *err)
{
    for (size_t i = 0; i < found->count; i++)
        console_line("  %s", ((const char *const *)found->lines.data)[i]);
    error_set(err, ERROR_USAGE, "%s has these %zu unfinished instances", found->call->job->name,
              found->count);
    return error_hint(err, "add the name=value of the one to give up");
}

/* The instance's own values lead to its files and databases, so none has to be given again. */
static param_values values_of(const candidates *found)
{
    invocation *const call = found->call;
    const job_spec *const job = call->job;
    const param_values defaults = spec_default_params(&call->pool, job);
    param_values given = NULL;
    spec_given_params(&call->pool, job, call->settings, command_origin(call), &given, &call->found);
    for (size_t i = 0; i < job->param_count; i++)
        found->stored[i] = given[i] ?: found->stored[i] ?: defaults[i] ?: job->params[i].secret ? SECRET_MASK : "";
    return found->stored;
}

static bool give_up(const candidates *found, repository *store, error *err)
{
    const invocation *const call = found->call;
    display screen = display_for(call->job->name, call->given.verbosity);
    atomic_int never = 0;
    const job_request request = {.job = call->job,
                                 .params = values_of(found),
                                 .store = store,
                                 .stop = &never,
                                 .listener = display_listener(&screen)};
    if (!job_abandon(&request, found->instance, err))
        return err->class == ERROR_BUSY && error_hint(err, "stop it first, with `batchrun stop`");
    if (screen.notices)
        console_line("%s: abandoned %s", call->job->name, found->name);
    if (screen.notices && found->count > 1)
        console_line("%s: %zu more unfinished; the job's usual command goes on with the oldest",
                     call->job->name, found->count - 1);
    return true;
}

static exit_code perform(invocation *call)
{
    execution_filter filter;
    if (!command_filter(call, &filter))
        return EXIT_USAGE;
    filter.unfinished = true;
    error err;
    candidates found = {.call = call};
    repository *const store = command_open_state(call, REPOSITORY_READ, &err);
    const bool ok = store && repository_executions(store, &filter, consider, &found, &err) &&
                    (!found.count ||
                     (found.one_series ? give_up(&found, store, &err) : ask_which(&found, &err)));
    repository_close(store);
    buffer_free(&found.lines);
    if (ok && !found.count && call->given.verbosity != VERBOSITY_QUIET)
        console_line("%s: nothing is unfinished%s", filter.job,
                     filter.param_count ? " with these values" : "");
    return ok ? EXIT_DONE : command_fail(&err);
}

const command abandon_command = {
    .name = "abandon",
    .operands = "FILE JOB [name=value ...]",
    .help = "Give up an unfinished instance and remove its work files",
    .job = JOB_REQUIRED,
    .takes_settings = true,
    .perform = perform,
};
