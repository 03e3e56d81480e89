/* When a schedule fires. Instants are as in base/clock.h, and fire times are whole seconds.
 *
 * libc has one time zone for the whole process. So if a timetable names a zone, no other thread may
 * use local time or the environment during these calls. */
#pragma once

#include "base/arena.h"
#include "schedule/cron.h"

#define NEVER INT64_MAX

typedef struct {
    const char *rule;     /* a cron expression, or an interval as in "every 10m" */
    const char *timezone; /* NULL for the local one */
    int64_t interval;     /* or 0 */
    cron expression;
} timetable;

/* Borrows both texts. It does not check the zone. */
bool timetable_parse(const char *rule, const char *zone, timetable *parsed, error *err);
/* Fails for a name that libc would silently take as UTC. */
bool timetable_check_zone(const char *zone, error *err);

/* The first fire time after an instant, or NEVER. */
int64_t timetable_next(const timetable *times, int64_t after);

typedef struct {
    int64_t count;
    int64_t last, last_but_one; /* if there are that many */
} fire_times;

/* Those after one instant, up to and including another. */
fire_times timetable_between(const timetable *times, int64_t after, int64_t until);

/* ISO 8601 in the timetable's zone: 2027-01-02T03:04:05+01:00. */
const char *timetable_format(arena *pool, const timetable *times, int64_t instant);
/* As `calendar_parse_instant`, but a text without an offset is in the timetable's zone. */
bool timetable_parse_instant(const timetable *times, const char *text, int64_t *instant);
