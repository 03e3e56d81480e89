/* A job's schedule, and what it asks for next. Nothing here changes anything. */
#pragma once

#include "repository/repository.h"
#include "schedule/timetable.h"
#include "spec/schedule.h"

/* A fire time that is first seen later than this has been missed. */
#define SCHEDULE_GRACE (60 * SECOND)

typedef struct {
    const char *job;
    timetable times;
    catch_up_policy catch_up;
    bool scans;   /* it takes a drop folder, so a fire time has no one instance */
    bool ordered; /* a run that failed holds up the later ones */
    /* Empty for the job's own schedule. A backfill has a name, and an end other than NEVER. */
    const char *track;
    int64_t start, end; /* of a backfill, both included */
} schedule;

/* For a job that has a schedule. Reports an expression that is wrong or never fires, and an unknown
 * zone. The result needs only the arena, not the job file. */
bool schedule_load(arena *pool, const job_spec *job, schedule *loaded, diagnostics *found);
/* Turns it into a backfill from one date or instant to another. A date is a whole day. */
bool schedule_make_backfill(arena *pool, schedule *plan, const char *from, const char *to,
                            error *err);

/* Whether the schedule is new or has other times than are stored. If so, `change` stores it.
 * `record` may be NULL. */
bool schedule_adopt(const schedule *plan, const schedule_record *record, int64_t now,
                    schedule_change *change);
/* The first fire time that has been neither started nor dropped, or NEVER. It may be in the past.
 * `record` may be NULL. */
int64_t schedule_first_unsettled(const schedule *plan, const schedule_record *record, int64_t now);

typedef enum {
    MOVE_SLEEP, /* nothing is due before `time` */
    MOVE_WAIT,  /* something is due, but the job is running */
    MOVE_DROP,  /* store `change`, and ask again */
    MOVE_RUN,   /* start or resume the run of `firing` */
} move_kind;

typedef struct {
    move_kind kind;
    int64_t time;
    schedule_change change;
    schedule_firing firing;
} schedule_move;

/* `seen` is when the caller first wanted to ask, which is before `now` if it had no room to run. */
schedule_move schedule_decide(const schedule *plan, const schedule_record *record, int64_t seen,
                              int64_t now);
