/* Days of the Gregorian calendar. A day has no time and no zone, so counting days never meets a
 * change of the clocks. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    int year, month, day; /* each from 1 */
} calendar_day;

static inline bool calendar_is_day(int year, int month, int day)
{
    static const uint8_t lengths[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (year < 1 || month < 1 || month > 12 || day < 1 || day > lengths[month - 1])
        return false;
    return month != 2 || day < 29 || (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Whether there is such a day, in a year of four digits. */
bool calendar_has(calendar_day day);
/* What to go back to. */
typedef struct {
    bool entered;
    char *outer; /* the value of TZ, or NULL */
} calendar_zone;

/* Makes local time that of `zone_name`, a value for TZ, until it is left. NULL changes nothing. Any
 * other changes the environment, so no other thread may be running. */
calendar_zone calendar_enter_zone(const char *zone_name);
void calendar_leave_zone(calendar_zone *zone);

/* The day that it is at an instant. `zone_name` is as for `calendar_enter_zone`. */
calendar_day calendar_day_at(int64_t wall, const char *zone_name);
/* An instant at which the local zone has the day that `zone_name` has at `wall`. */
int64_t calendar_same_day_here(int64_t wall, const char *zone_name);
calendar_day calendar_add_days(calendar_day day, int days);
/* A day that the month reached does not have becomes that month's last. */
calendar_day calendar_add_months(calendar_day day, int months);
/* As strftime does, in English. The format has only directives that need no time of day. */
const char *calendar_format(arena *pool, calendar_day day, const char *format);

/* ISO 8601: 2027-01-02T03:04:05.678+01:00. Without Z or an offset it is local time. The fraction,
 * the seconds or the whole time may be left out. */
bool calendar_parse_instant(const char *text, int64_t *wall);
/* ISO 8601 in UTC: 2027-01-02T03:04:05.678Z. */
const char *calendar_format_instant(arena *pool, int64_t wall);
