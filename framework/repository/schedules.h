/* What the repository knows of schedules. Times here are those of `clock_calendar_now`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A job has one for its schedule, whose track is empty, and one for each backfill. */
typedef struct {
    const char *job, *track;
    const char *rule, *timezone; /* as last stored; may be empty */
    int64_t position;            /* every fire time up to this has been started or dropped */
    int64_t dropped, last_dropped;
    int64_t fired; /* the last fire time that was started */
    /* The latest execution for that fire time, if its instance is unfinished; otherwise 0. */
    int64_t unfinished;
    bool failed;   /* that execution failed or was asked to stop, rather than interrupted */
    int64_t tried; /* when the schedule last started an execution */
    /* The job's latest run, whoever started it. `busy_until` is 0 unless it recorded its end. */
    int64_t busy_from, busy_until;
    bool running;
} schedule_record;

/* Adds a record, or changes one whose position is still `from`. */
typedef struct {
    const char *job, *track;
    const char *rule, *timezone;
    int64_t from, to;
    int64_t dropped; /* how many fire times this passes over; the last of them is `to` */
} schedule_change;

/* Makes a claim the run of a fire time. If another process has got there first, or the record is
 * missing, there is nothing to claim. */
typedef struct {
    const char *track;
    int64_t time;
    int64_t resumes; /* the record's `unfinished`, or 0 to start the fire time */
} schedule_firing;
