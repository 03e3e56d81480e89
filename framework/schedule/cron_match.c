#include "schedule/cron.h"

#include "base/calendar.h"

#include <time.h>

enum { DAY_SECONDS = 86400, DAY_MINUTES = 1440, MONDAY = 1, FRIDAY = 5 };

static bool has(uint64_t set, int value)
{
    return set >> value & 1;
}

static bool is_last_workday(int weekday, int days_left)
{
    return weekday == FRIDAY ? days_left <= 2 : weekday >= MONDAY && weekday < FRIDAY && !days_left;
}

static bool matches_day(const cron *rule, int64_t midnight)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){midnight}, &parts);
    if (!has(rule->months, parts.tm_mon + 1))
        return false;
    const calendar_day next_month = {parts.tm_year + 1900, parts.tm_mon + 2, 1};
    const int days_left = calendar_add_days(next_month, -1).day - parts.tm_mday;
    const int weekday = parts.tm_wday;
    const bool by_day = has(rule->days, parts.tm_mday) || (rule->last_day && !days_left) ||
                        (rule->last_workday && is_last_workday(weekday, days_left));
    const bool by_weekday = has(rule->weekdays, weekday) ||
                            has(rule->nth_weekdays, (parts.tm_mday - 1) / 7 * 7 + weekday) ||
                            (has(rule->last_weekdays, weekday) && days_left < 7);
    return rule->either_day ? by_day || by_weekday : by_day && by_weekday;
}

bool cron_first_match(const cron *rule, int64_t from, int64_t limit, int64_t *match)
{
    const int into_day = (int)((from % DAY_SECONDS + DAY_SECONDS) % DAY_SECONDS);
    int first_minute = (into_day + 59) / 60;
    for (int64_t day = from - into_day; day <= limit; day += DAY_SECONDS, first_minute = 0) {
        if (!matches_day(rule, day))
            continue;
        for (int minute = first_minute; minute < DAY_MINUTES; minute++)
            if (has(rule->hours, minute / 60) && has(rule->minutes, minute % 60)) {
                *match = day + (int64_t)minute * 60;
                return *match <= limit;
            }
    }
    return false;
}
