/* The log of a run: a line for each event, to a file or to standard error. */
#pragma once

#include "cli/command.h"
#include "cli/log_line.h"
#include "engine/listener.h"

typedef struct run_log {
    invocation *call;
    const char *path; /* NULL if no log is kept, or it has failed */
    int fd;
    log_format format;
    job_listener next;
    int64_t instance, execution; /* of the one that is running, or 0 */
    int64_t began;               /* on the steady clock */
} run_log;

/* Opens the log that the options or the job file ask for. If there is none, the functions below
 * write nothing. A write that fails later is reported once, and the job goes on without a log. */
bool log_open(run_log *log, invocation *call, error *err);

/* Logs each event and passes it on to `next`. The log must outlive the listener. */
job_listener log_listener(run_log *log, job_listener next);
/* Logs the error, unless it is NULL, and the end of the execution that began, if any. Prints the
 * error as `command_fail` does, unless that would repeat the log. Returns the exit code. */
exit_code log_outcome(run_log *log, const error *failure);
/* Logs the invocation's diagnostics, and drops them if printing them would repeat the log. */
void log_close(run_log *log);
