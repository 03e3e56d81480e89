/* batchrun schedule: runs the jobs that have a schedule. */

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/schedule_process.h"
#include "cli/schedule_report.h"
#include "cli/signals.h"
#include "schedule/scheduler.h"
#include "spec/source.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define USUAL_JOBS 4

/* Gives a descriptor of the file's text as it is now, or -1. */
static int copy_source(invocation *reading, const char *path)
{
    const char *text = NULL;
    if (!source_read(&reading->pool, path_absolute(&reading->pool, reading->here, path), path,
                     &text, &reading->found))
        return -1;
    error err;
    const int copy = memfd_create("job file", MFD_CLOEXEC);
    if (copy < 0 ? error_system(&err, errno, "cannot keep a copy of %s", path)
                 : file_write(copy, path, text, strlen(text), &err))
        return copy;
    file_close(copy);
    diagnostics_add(&reading->found, (source_place){0}, err.hint, "%s", err.message);
    return -1;
}

static bool refuse(invocation *reading, const char *message, const char *hint)
{
    return diagnostics_add(&reading->found, (source_place){0}, hint, "%s", message);
}

static bool choose_backfill(invocation *reading, roster *list)
{
    const arguments *const given = &reading->given;
    if (!given->from && !given->to)
        return true;
    if (!given->from || !given->to || !reading->job)
        return refuse(reading, "a backfill needs a job, --from and --to",
                      "usage: batchrun schedule FILE JOB --from DATE --to DATE");
    error err;
    return schedule_make_backfill(&list->pool, &list->entries->plan, given->from, given->to,
                                  &err) ||
           refuse(reading, err.message, err.hint);
}

static bool choose_state(invocation *reading, const schedule_launcher *launcher, roster *list)
{
    list->state = arena_text(&list->pool, command_state_path(reading));
    list->server = reading->file->registry->server;
    return !launcher->state || !strcmp(launcher->state, list->state) ||
           refuse(reading, "the job file names another state file",
                  "start the scheduler again to change it");
}

static bool read_roster(invocation *reading, const schedule_launcher *launcher, int source,
                        roster *list)
{
    reading->source = arena_format(&reading->pool, "/proc/self/fd/%d", source);
    if (!command_load_operands(&schedule_command, launcher->call->settings, reading) ||
        (reading->job && !schedule_report_expect(reading)) ||
        !roster_load(list, reading->file, reading->job, &reading->found))
        return false;
    if (!list->count && !launcher->state)
        return refuse(reading, "no job has a schedule",
                      "give one a key such as schedule: \"30 2 * * *\"");
    return choose_backfill(reading, list) && choose_state(reading, launcher, list);
}

static exit_code store_roster(invocation *reading, roster *list)
{
    error err;
    repository *const store = command_open_state(reading, REPOSITORY_WRITE, &err);
    const bool stored = store && roster_register(list, store, clock_calendar_now(), &err);
    repository_close(store);
    return stored ? EXIT_DONE : command_fail(&err);
}

/* The job file is in memory only during this call, which keeps a waiting scheduler small. */
static exit_code load(schedule_launcher *launcher, roster *list)
{
    invocation reading = {
        .given = launcher->call->given, .found.pool = &reading.pool, .here = launcher->call->here};
    const int source = copy_source(&reading, launcher->file);
    const exit_code code = source >= 0 && read_roster(&reading, launcher, source, list)
                               ? store_roster(&reading, list)
                               : EXIT_USAGE;
    const int unused = code == EXIT_DONE ? launcher->source : source;
    file_close(unused);
    if (code == EXIT_DONE) {
        launcher->source = source;
        launcher->state = list->state;
    }
    command_print_diagnostics(&reading);
    arena_free(&reading.pool);
    malloc_trim(0);
    return code;
}

static bool reload(void *context, roster *fresh)
{
    schedule_launcher *const launcher = context;
    const bool loaded = load(launcher, fresh) == EXIT_DONE;
    if (!loaded)
        console_line("batchrun: %s was not reloaded; its last good version stays in force",
                     launcher->file);
    else if (launcher->call->given.verbosity != VERBOSITY_QUIET)
        console_line("batchrun: reloaded %s", launcher->file);
    return loaded;
}

static bool start(void *context, const schedule *plan, const schedule_firing *firing,
                  pid_t *process, error *err)
{
    const schedule_launcher *const launcher = context;
    arena pool = {0};
    if (launcher->call->given.verbosity == VERBOSITY_VERBOSE)
        console_line("%s: %s the run for %s", plan->job, firing->resumes ? "resuming" : "starting",
                     timetable_format(&pool, &plan->times, firing->time));
    arena_free(&pool);
    return schedule_process_start(launcher, plan->job, firing, process, err);
}

static void complain(void *context, const error *trouble)
{
    (void)context;
    console_complain(trouble->message, trouble->hint);
}

static exit_code run_scheduler(schedule_launcher *launcher, bool once, event_sources *sources)
{
    const arguments *const given = &launcher->call->given;
    const scheduler_settings settings = {.most_running = given->jobs ?: USUAL_JOBS,
                                         .once = once,
                                         .context = launcher,
                                         .start = start,
                                         .busy_code = EXIT_BUSY,
                                         .reload = reload,
                                         .complain = complain};
    roster list = {0};
    exit_code code = load(launcher, &list);
    if (code == EXIT_DONE) {
        const scheduler_end end = scheduler_run(&settings, &list, sources);
        close(launcher->source);
        if (end.signal)
            signals_note_caught(end.signal);
        /* Other jobs may have run, so a refusal of one is not "nothing ran". */
        code = end.signal                    ? EXIT_STOPPED
               : end.exit_code == EXIT_USAGE ? EXIT_FAILED
                                             : (exit_code)end.exit_code;
    }
    arena_free(&list.pool);
    return code;
}

static exit_code perform(invocation *call)
{
    if (!call->settings.count) {
        command_load_operands(&schedule_command, call->settings, call);
        return EXIT_USAGE;
    }
    if (call->given.fresh || call->given.force) {
        refuse(call, "--fresh and --force are not options of schedule",
               "run the one instance by hand, with its values");
        return EXIT_USAGE;
    }
    schedule_launcher launcher = {.call = call, .file = call->settings.items[0], .source = -1};
    const bool once = call->given.once || call->given.from;
    const char *const watched = once ? NULL : path_absolute(&call->pool, call->here, launcher.file);
    event_sources sources;
    error err;
    const exit_code code = events_open(&sources, watched, &err)
                               ? run_scheduler(&launcher, once, &sources)
                               : command_fail(&err);
    events_close(&sources);
    return code;
}

const command schedule_command = {
    .name = "schedule",
    .operands = "FILE [JOB] [--once] [--from DATE --to DATE]",
    .help = "Run jobs at their fire times; or only what is due; or a job's past fire times",
    .job = JOB_OPTIONAL,
    .loads_operands = true,
    .perform = perform,
};
