/* Starts a process for each run that a roster's schedules ask for. */
#pragma once

#include "schedule/events.h"
#include "schedule/roster.h"

#include <sys/types.h>

typedef struct {
    size_t most_running;
    bool once; /* end when all that was due at the start has been tried */
    void *context;
    /* Starts a child of this process that performs the firing. It is to exit with 0 if that
     * completed, and with `busy_code` if the job was running already. */
    bool (*start)(void *context, const schedule *plan, const schedule_firing *firing,
                  pid_t *process, error *err);
    int busy_code;
    /* Fills a zeroed roster from the job file as it is now, or returns false to keep the old. */
    bool (*reload)(void *context, roster *fresh);
    void (*complain)(void *context, const error *trouble);
} scheduler_settings;

typedef struct {
    int signal;    /* that stopped it, or 0 */
    int exit_code; /* of the last run that did not complete, or 0; 1 for any other trouble */
} scheduler_end;

/* For a roster that is registered, which it replaces on a reload. Returns once it has been asked to
 * stop, or is done, and no child is left. It waits for any child of this process. */
scheduler_end scheduler_run(const scheduler_settings *settings, roster *list,
                            event_sources *sources);
