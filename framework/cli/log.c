#include "cli/log.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "io/paths.h"

#include <errno.h>
#include <fcntl.h>

#include <unistd.h>

/* ---- The file ---- */

static bool open_file(run_log *log, error *err)
{
    invocation *const call = log->call;
    if (!strcmp(log->path, command_state_path(call)) ||
        paths_same_file(log->path, command_state_path(call)) ||
        paths_same_file(log->path, call->file->shown))
        return error_set(err, ERROR_USAGE, "the log %s is the job file or its state file",
                         log->path);
    if (!folder_make(path_folder(&call->pool, log->path), 0777, err))
        return false;
    log->fd = open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    return log->fd >= 0 || error_system(err, errno, "cannot open the log %s", log->path);
}

/* If so, nothing else should be printed there. */
static bool takes_standard_error(const run_log *log)
{
    return log->path && strcmp(log->path, "-") == 0;
}

bool log_open(run_log *log, invocation *call, error *err)
{
    const arguments *const given = &call->given;
    const log_settings *const declared = &call->file->log;
    *log = (run_log){
        .call = call,
        .path = given->log ?: declared->path,
        .fd = STDERR_FILENO,
        .format = (log_format)(given->has_log_format ? given->log_format : declared->format),
    };
    if (!log->path && given->has_log_format)
        log->path = "-";
    if (!log->path || takes_standard_error(log))
        return true;
    log->path = path_absolute(&call->pool, call->here, log->path);
    if (open_file(log, err))
        return true;
    err->class = ERROR_USAGE;
    return error_hint(err, "name another file with --log; nothing ran");
}

static void close_file(run_log *log)
{
    if (log->path && !takes_standard_error(log))
        close(log->fd);
    log->path = NULL;
}

/* One write to a file that appends keeps the lines of jobs that share it apart. */
static void write_entry(run_log *log, log_entry entry)
{
    if (!log->path)
        return;
    entry.time = clock_wall();
    entry.job = log->call->job->name;
    entry.step = entry.step && *entry.step ? entry.step : NULL;
    entry.instance = log->instance;
    entry.execution = log->execution;
    arena pool = {0};
    const char *const line = log_line(&pool, &entry, log->format);
    error err;
    if (!file_write(log->fd, log->path, line, strlen(line), &err)) {
        console_complain(err.message, "the job goes on, but the rest of its log is lost");
        close_file(log);
    }
    arena_free(&pool);
}

/* ---- Events ---- */

static const char *level_of(run_status status)
{
    return status == STATUS_FAILED ? "error" : status == STATUS_STOPPED ? "warning" : "info";
}

static void write_error(run_log *log, const char *level, const error *err)
{
    write_entry(log, (log_entry){.level = level,
                                 .event = "error",
                                 .step = err->step,
                                 .message = err->message,
                                 .hint = err->hint});
}

static void write_job_end(run_log *log, run_status status)
{
    if (log->execution)
        write_entry(log, (log_entry){.level = level_of(status),
                                     .event = "job_ended",
                                     .status = run_status_name(status),
                                     .duration = &(int64_t){clock_steady() - log->began}});
    log->instance = log->execution = 0;
}

static void log_notice(void *context, const char *step, const char *text)
{
    run_log *const log = context;
    write_entry(log,
                (log_entry){.level = "warning", .event = "notice", .step = step, .message = text});
    if (log->next.notice)
        log->next.notice(log->next.context, step, text);
}

static void log_alarm(void *context, const error *err)
{
    run_log *const log = context;
    write_error(log, "error", err);
    if (log->next.alarm)
        log->next.alarm(log->next.context, err);
}

static void log_job_start(void *context, const claim *held)
{
    run_log *const log = context;
    /* A run goes on to another instance only once the one before it is complete. */
    write_job_end(log, STATUS_COMPLETED);
    log->instance = held->instance;
    log->execution = held->token;
    log->began = clock_steady();
    write_entry(log, (log_entry){.level = "info",
                                 .event = held->resumed ? "job_resumed" : "job_started",
                                 .status = run_status_name(STATUS_STARTED)});
    if (log->next.job_began)
        log->next.job_began(log->next.context, held);
}

static void log_step_start(void *context, const step_progress *progress)
{
    run_log *const log = context;
    write_entry(log, (log_entry){.level = "info",
                                 .event = "step_started",
                                 .step = progress->step,
                                 .status = run_status_name(STATUS_STARTED)});
    if (log->next.step_began)
        log->next.step_began(log->next.context, progress);
}

static void pass_on_progress(void *context, const step_progress *progress)
{
    const run_log *const log = context;
    if (log->next.step_moved)
        log->next.step_moved(log->next.context, progress);
}

static void pass_on_program_output(void *context, batchrun_slice text)
{
    const run_log *const log = context;
    if (log->next.program_printed)
        log->next.program_printed(log->next.context, text);
}

static void log_step_end(void *context, const step_progress *progress)
{
    run_log *const log = context;
    write_entry(log, (log_entry){.level = level_of(progress->status),
                                 .event = "step_ended",
                                 .step = progress->step,
                                 .status = run_status_name(progress->status),
                                 .counters = &progress->counters,
                                 .duration = &progress->elapsed});
    if (log->next.step_ended)
        log->next.step_ended(log->next.context, progress);
}

job_listener log_listener(run_log *log, job_listener next)
{
    if (!log->path)
        return next;
    log->next = takes_standard_error(log) ? (job_listener){0} : next;
    return (job_listener){
        .context = log,
        .notice = log_notice,
        .alarm = log_alarm,
        .job_began = log_job_start,
        .step_began = log_step_start,
        .step_moved = pass_on_progress,
        .step_ended = log_step_end,
        .program_printed = pass_on_program_output,
    };
}

exit_code log_outcome(run_log *log, const error *failure)
{
    if (!failure) {
        write_job_end(log, STATUS_COMPLETED);
        return EXIT_DONE;
    }
    const run_status status = failure->class == ERROR_STOPPED ? STATUS_STOPPED : STATUS_FAILED;
    write_error(log, level_of(status), failure);
    write_job_end(log, status);
    return takes_standard_error(log) ? command_exit_code(failure) : command_fail(failure);
}

void log_close(run_log *log)
{
    invocation *const call = log->call;
    for (const diagnostic *item = call->found.first; item; item = item->next)
        write_entry(log, (log_entry){.level = "error",
                                     .event = "error",
                                     .message = diagnostic_text(&call->pool, item),
                                     .hint = item->hint});
    if (takes_standard_error(log))
        call->found.first = NULL;
    close_file(log);
}
