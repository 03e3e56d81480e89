#include "cli/schedule_process.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/url.h"
#include "cli/report.h"
#include "io/child_spawn.h"
#include "spec/secrets.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* It stays this program even after an upgrade has replaced the file. */
#define OWN_PROGRAM "/proc/self/exe"
#define MOST_ARGUMENTS 12

static batchrun_list make_arguments(arena *pool, const schedule_launcher *launcher, const char *job,
                                    const schedule_firing *firing)
{
    const arguments *const given = &launcher->call->given;
    const char **const words = ARENA_NEW(pool, const char *, MOST_ARGUMENTS);
    size_t count = 0;
    words[count++] = OWN_PROGRAM;
    words[count++] = arena_format(pool, "--firing=%" PRId64 ",%" PRId64 ",%s", firing->time,
                                  firing->resumes, firing->track);
    /* Anyone can see a command line, so a URL that comes from the job file stays there. */
    if (given->state || !spec_state_is_url(launcher->state))
        words[count++] = arena_format(pool, "--state=%s", launcher->state);
    if (given->threads)
        words[count++] = arena_format(pool, "--threads=%u", given->threads);
    if (given->verbosity != VERBOSITY_NORMAL)
        words[count++] = given->verbosity == VERBOSITY_QUIET ? "-q" : "-v";
    if (given->log)
        words[count++] = arena_format(pool, "--log=%s", given->log);
    if (given->has_log_format)
        words[count++] =
            arena_format(pool, "--log-format=%s", log_options[1].choices[given->log_format]);
    words[count++] = "--";
    words[count++] = "run";
    words[count++] = launcher->file;
    words[count++] = job;
    return (batchrun_list){words, count};
}

bool schedule_process_start(const schedule_launcher *launcher, const char *job,
                            const schedule_firing *firing, pid_t *process, error *err)
{
    arena pool = {0};
    /* A calendar clock that was set goes on in the child, rather than starting over. */
    const char *const name = CLOCK_NOW_VARIABLE;
    const char *const now = calendar_format_instant(&pool, clock_calendar_now());
    const char *const set = getenv(name);
    const batchrun_program program = {
        .arguments = make_arguments(&pool, launcher, job, firing),
        .environment = {.names = &name, .values = &now, .count = set && *set},
        .folder = launcher->call->here};
    const int streams[3] = {launcher->source, STDOUT_FILENO, STDERR_FILENO};
    /* In a group of its own, it gets a terminal's signals only once, through the scheduler. */
    const bool started = child_spawn(&program, streams, &(supervision){0}, process, err);
    arena_free(&pool);
    return started;
}

static bool parse_firing(const char *text, schedule_firing *firing)
{
    char *rest = NULL;
    firing->time = strtoll(text, &rest, 10);
    if (*rest != ',')
        return false;
    firing->resumes = strtoll(rest + 1, &rest, 10);
    firing->track = rest + 1;
    return *rest == ',';
}

static void empty_standard_input(void)
{
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
}

bool schedule_process_begin(invocation *call, schedule_firing *firing, param_origin *origin)
{
    if (!call->job->schedule || !parse_firing(call->given.firing, firing))
        return diagnostics_add(&call->found, (source_place){0}, "use `batchrun schedule`",
                               "--firing is only for the scheduler's own use");
    /* With nobody left to stop it or to count it, it ends as its scheduler did. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "batchrun");
    empty_standard_input();
    origin->here = call->file->folder;
    origin->now = firing->time;
    return spec_schedule_arguments(&call->pool, call->job, &call->settings, &call->found);
}

/* Whether a run by hand would otherwise get another value. A drop folder gives its own. */
static bool must_be_given(const job_spec *job, const param_spec *param)
{
    const node *const given = job->schedule->params;
    return (given && node_get(given, param->name)) ||
           (!job->each && (param->identifying || param->date));
}

static const char *arguments_by_hand(invocation *call, param_values params)
{
    arena *const pool = &call->pool;
    const job_spec *const job = call->job;
    const char *text = "";
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        if (params[i] && must_be_given(job, param))
            text = arena_format(
                pool, "%s %s=%s", text, param->name,
                report_shell_word(pool, param->secret ? SECRET_MASK : url_shown(pool, params[i])));
    }
    const char *const state = command_state_path(call);
    return !strcmp(state, call->file->state)
               ? text
               : arena_format(pool, "%s --state %s", text,
                              report_shell_word(pool, url_shown(pool, state)));
}

void schedule_process_reword(void *argument, param_values params, error *failure)
{
    static const char phrase[] = "the same command";
    invocation *const call = argument;
    const char *const hint = arena_text(&call->pool, failure->hint);
    const char *const start =
        arena_format(&call->pool, "`batchrun %s %s",
                     report_shell_word(&call->pool, call->file->shown), call->job->name);
    if (strstr(hint, start))
        return;
    const char *const rest = arguments_by_hand(call, params);
    const char *const found = strcasestr(hint, phrase);
    if (found)
        error_hint(failure, "%.*s%s%s`%s", (int)(found - hint), hint, start, rest,
                   found + strlen(phrase));
    else
        error_hint(failure, "%s%sto run it by hand: %s%s`", hint, *hint ? "; " : "", start, rest);
}
