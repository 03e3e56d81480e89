/* Cron expressions: Debian cron's five fields, with L, LW and # added. They know no time zone. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Each set has the bit of every value that is named. Sunday is 0. */
typedef struct {
    uint64_t minutes, hours, days, months, weekdays;
    uint64_t nth_weekdays;  /* bit 7 * (n - 1) + weekday, for weekday#n */
    uint64_t last_weekdays; /* for weekdayL */
    bool last_day, last_workday;
    bool either_day; /* neither day field starts with a star, so one match is enough */
    bool fixed_time; /* neither the minute nor the hour starts with a star */
} cron;

bool cron_parse(const char *text, cron *parsed, error *err);
/* Finds the first matching minute from `from` up to `limit`. These are readings of a wall clock, as
 * seconds since it read 1970-01-01 00:00. */
bool cron_first_match(const cron *rule, int64_t from, int64_t limit, int64_t *match);
