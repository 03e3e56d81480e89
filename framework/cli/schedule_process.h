/* The process of a scheduled run: `batchrun run` with an option that only a scheduler gives.
 *
 * Its standard input is the job file as the scheduler last read it without mistakes, so the run
 * never meets a file that is broken or half saved. */
#pragma once

#include "cli/command.h"
#include "schedule/schedule.h"

#include <sys/types.h>

#define SCHEDULE_PROCESS_SOURCE "/proc/self/fd/0"

typedef struct {
    const invocation *call; /* the scheduler's, whose options are passed on */
    const char *file, *state;
    int source; /* a descriptor of the job file's text */
} schedule_launcher;

bool schedule_process_start(const schedule_launcher *launcher, const char *job,
                            const schedule_firing *firing, pid_t *process, error *err);
/* In that process, once the job is loaded: sets the invocation's settings, gives the firing, and
 * makes relative values count from the fire time and the job file's folder. */
bool schedule_process_begin(invocation *call, schedule_firing *firing, param_origin *origin);
/* A scheduler that is run again waits for the next fire time. So this has the hint name, once, the
 * command that runs these values by hand, in place of any "the same command". `argument` is the
 * invocation. */
void schedule_process_reword(void *argument, param_values params, error *failure);
