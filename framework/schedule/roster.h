/* The schedules of one version of a job file, and their records in the repository. */
#pragma once

#include "schedule/schedule.h"

typedef struct {
    schedule plan;
    /* The rest is the scheduler's, and starts as zeros. */
    int64_t wake;           /* when to look at it next, or NEVER */
    int64_t seen;           /* when it was first found due, or 0 */
    int64_t waits, crashes; /* in a row */
    schedule_firing ended;  /* by its last process; `track` is NULL once that has been looked at */
} roster_entry;

/* Start with zeros. It is far smaller than the loaded job file, and does not need it. */
typedef struct {
    arena pool;
    const char *file, *state;
    const struct state_server *server; /* opens the state if it is a URL */
    roster_entry *entries;             /* in the order of their jobs' names */
    size_t count;
    bool whole; /* it has all of the file's schedules */
} roster;

/* Takes the schedule of one job, or those of all if it is NULL, and checks each with its job. */
bool roster_load(roster *list, const spec_file *file, const job_spec *only, diagnostics *found);
/* Stores the schedules that are new or changed, and those that are gone. Sets each entry's `wake`.
 */
bool roster_register(roster *list, repository *store, int64_t now, error *err);
/* Or NULL. */
roster_entry *roster_find(const roster *list, const char *job);
/* Stores whatever is dropped, and gives the move after that, which is never MOVE_DROP. */
bool roster_next_move(const roster *list, const roster_entry *entry, repository *store, int64_t now,
                      schedule_move *move, error *err);
/* Settles a fire time that no claim is tied to. */
bool roster_pass(const roster *list, const schedule *plan, repository *store, int64_t time,
                 error *err);
