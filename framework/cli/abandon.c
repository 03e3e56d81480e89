/* batchrun abandon: gives up an unfinished instance. */

#include "cli/command.h"
#include "cli/display.h"
#include "cli/report.h"
#include "engine/job.h"
#include "spec/name_table.h"
#include "spec/secrets.h"

typedef struct {
    int64_t instance;
    bool running;
    const char *name;
    const char *line;     /* to choose from */
    const char *series;   /* or NULL */
    const char *identity; /* those of its values by which a command can choose it */
    const char **stored;  /* its values, by the job's parameters; NULL where it has none */
} candidate;

typedef struct {
    invocation *call;
    buffer list;
    size_t count;
} candidates;

static const candidate *candidate_at(const candidates *found, size_t index)
{
    return (const candidate *)found->list.data + index;
}

static void consider(void *context, const execution_report *report)
{
    candidates *const found = context;
    arena *const pool = &found->call->pool;
    const job_spec *const job = found->call->job;
    candidate one = {
        .instance = report->instance,
        .running = report->status == STATUS_STARTED,
        .name = report_instance(pool, report),
        .line =
            arena_format(pool, "%-15s  %s", report_outcome(report), report_identity(pool, report)),
        .series = report->series ? arena_text(pool, report->series) : NULL,
        .identity = "",
        .stored = ARENA_NEW(pool, const char *, job->param_count),
    };
    for (size_t i = 0; i < report->param_count; i++) {
        const stored_param *const param = &report->params[i];
        const ptrdiff_t index = name_table_get(job->param_names, param->name);
        if (index < 0 || job->params[index].secret)
            continue;
        one.stored[index] = arena_text(pool, param->value);
        if (job->params[index].identifying)
            one.identity =
                arena_format(pool, "%s%s", one.identity, job_identity_text(pool, param, 1));
    }
    buffer_add(&found->list, &one, sizeof one);
    found->count++;
}

static bool ask_which(const candidates *found, error *err)
{
    for (size_t i = 0; i < found->count; i++)
        console_line("  %s", candidate_at(found, i)->line);
    error_set(err, ERROR_USAGE, "%s has these %zu unfinished instances", found->call->job->name,
              found->count);
    return error_hint(err, "add the name=value of the one to give up");
}

/* The instance's own values lead to its files and databases, so none has to be given again. */
static param_values values_of(invocation *call, const candidate *one)
{
    const job_spec *const job = call->job;
    const param_values defaults = spec_default_params(&call->pool, job);
    param_values given = NULL;
    spec_given_params(&call->pool, job, call->settings, command_origin(call), &given, &call->found);
    for (size_t i = 0; i < job->param_count; i++)
        one->stored[i] = given[i] ?: one->stored[i] ?: defaults[i] ?: job->params[i].secret ? SECRET_MASK : "";
    return one->stored;
}

static bool give_up(invocation *call, const candidate *one, repository *store, error *err)
{
    display screen = display_for(call->job->name, call->given.verbosity);
    atomic_int never = 0;
    const job_request request = {.job = call->job,
                                 .params = values_of(call, one),
                                 .store = store,
                                 .stop = &never,
                                 .listener = display_listener(&screen)};
    if (!job_abandon(&request, one->instance, err))
        return err->class == ERROR_BUSY && error_hint(err, "stop it first, with `batchrun stop`");
    if (screen.notices)
        console_line("%s: abandoned %s", call->job->name, one->name);
    return true;
}

static bool give_up_oldest(const candidates *found, repository *store, error *err)
{
    const candidate *oldest = candidate_at(found, 0);
    for (size_t i = 1; i < found->count; i++)
        if (candidate_at(found, i)->instance < oldest->instance)
            oldest = candidate_at(found, i);
    if (!give_up(found->call, oldest, store, err))
        return false;
    if (found->count > 1 && found->call->given.verbosity != VERBOSITY_QUIET)
        console_line("%s: %zu more unfinished; the job's usual command goes on with the oldest",
                     found->call->job->name, found->count - 1);
    return true;
}

static bool give_up_idle(const candidates *found, repository *store, error *err)
{
    for (size_t i = 0; i < found->count; i++) {
        const candidate *const one = candidate_at(found, i);
        if (!one->running && !give_up(found->call, one, store, err))
            return false;
        if (one->running && found->call->given.verbosity != VERBOSITY_QUIET)
            console_line("%s: %s is running, and goes on", found->call->job->name, one->name);
    }
    return true;
}

/* Of a series, the oldest blocks the others. Those that no value tells apart go together. */
static bool choose(const candidates *found, repository *store, error *err)
{
    const candidate *const first = candidate_at(found, 0);
    bool one_series = true, alike = true, any_idle = false;
    for (const candidate *one = first; one < first + found->count; one++) {
        one_series &= first->series && one->series && !strcmp(first->series, one->series);
        alike &= !strcmp(first->identity, one->identity);
        any_idle |= !one->running;
    }
    if (one_series || (alike && !any_idle))
        return give_up_oldest(found, store, err);
    return alike ? give_up_idle(found, store, err) : ask_which(found, err);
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
                    (!found.count || choose(&found, store, &err));
    repository_close(store);
    buffer_free(&found.list);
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
