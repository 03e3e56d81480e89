/* A scheduled job named "job" in jobs.yaml, and a calendar clock to run it under. */
#pragma once

#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>

#define SCHEDULE_JOB_DATED "day: {type: date, default: today}"
#define SCHEDULE_JOB_UNDATED "day: {type: date, default: today, identifying: false}"
/* Adds the day of the month and a space to ran.txt. Then it waits while a file such as hold-03
 * exists, and fails if one such as fail-03 does. */
#define SCHEDULE_JOB_NOTE                                                                          \
    "d=${day##*-}; printf '%s ' $d >> ran.txt;"                                                    \
    " while [ -e hold-$d ]; do sleep 0.01; done; [ ! -e fail-$d ]"

/* Its one step is a line of shell. The schedule is on the file's third line. Empties ran.txt. */
void schedule_job_write(const char *schedule, const char *params, const char *shell);
launch schedule_job_at(const char *now);
/* `batchrun schedule jobs.yaml --once` */
outcome schedule_job_once(const char *now);
size_t schedule_job_completions(void);
/* A scheduler's run dies a moment after it does. */
void schedule_job_await_death(void);
/* Kills two schedulers that share this state at random. Each fire time must complete once. */
void schedule_job_race(const char *state);
