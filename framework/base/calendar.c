#include "base/calendar.h"

#include "base/clock.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static calendar_day day_of(const struct tm *parts)
{
    return (calendar_day){parts->tm_year + 1900, parts->tm_mon + 1, parts->tm_mday};
}

/* Carries a month or day that is out of range into the larger parts, and finds the weekday. */
static struct tm normal_parts(calendar_day day)
{
    struct tm parts = {.tm_year = day.year - 1900, .tm_mon = day.month - 1, .tm_mday = day.day};
    (void)timegm(&parts);
    return parts;
}

bool calendar_has(calendar_day day)
{
    return day.year >= 1000 && day.year <= 9999 && calendar_is_day(day.year, day.month, day.day);
}

static void use_zone(const char *zone_name)
{
    if (zone_name)
        setenv("TZ", zone_name, true);
    else
        unsetenv("TZ");
    tzset();
}

calendar_zone calendar_enter_zone(const char *zone_name)
{
    const char *const set = zone_name ? getenv("TZ") : NULL;
    if (!zone_name || (set && !strcmp(set, zone_name)))
        return (calendar_zone){0};
    const calendar_zone zone = {.entered = true,
                                .outer = set ? memory_required(strdup(set)) : NULL};
    use_zone(zone_name);
    return zone;
}

void calendar_leave_zone(calendar_zone *zone)
{
    if (zone->entered)
        use_zone(zone->outer);
    free(zone->outer);
    *zone = (calendar_zone){0};
}

calendar_day calendar_day_at(int64_t wall, const char *zone_name)
{
    struct tm parts = {0};
    calendar_zone zone = calendar_enter_zone(zone_name);
    localtime_r(&(time_t){wall / SECOND - (wall % SECOND < 0)}, &parts);
    calendar_leave_zone(&zone);
    return day_of(&parts);
}

int64_t calendar_same_day_here(int64_t wall, const char *zone_name)
{
    if (!zone_name)
        return wall;
    const calendar_day day = calendar_day_at(wall, zone_name);
    struct tm noon = normal_parts(day);
    noon.tm_hour = 12;
    noon.tm_isdst = -1;
    return mktime(&noon) * SECOND;
}

calendar_day calendar_add_days(calendar_day day, int days)
{
    const struct tm parts = normal_parts((calendar_day){day.year, day.month, day.day + days});
    return day_of(&parts);
}

calendar_day calendar_add_months(calendar_day day, int months)
{
    calendar_day last = calendar_add_days((calendar_day){day.year, day.month + months + 1, 1}, -1);
    if (day.day < last.day)
        last.day = day.day;
    return last;
}

const char *calendar_format(arena *pool, calendar_day day, const char *format)
{
    const struct tm parts = normal_parts(day);
    /* No directive of two bytes gives more than ten. */
    const size_t room = strlen(format) * 5 + 1;
    char *const text = ARENA_NEW(pool, char, room);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    (void)strftime(text, room, format, &parts);
#pragma GCC diagnostic pop
    return text;
}

/* These two return what follows, or NULL. */
static const char *read_time(const char *text, struct tm *parts)
{
    if (!*text)
        return text;
    const char *const rest = strchr("Tt ", *text) ? strptime(text + 1, "%H:%M", parts) : NULL;
    return rest && *rest == ':' ? strptime(rest, ":%S", parts) : rest;
}

static const char *read_fraction(const char *text, int64_t *fraction)
{
    if (!text || *text != '.')
        return text;
    int64_t worth = SECOND / 10;
    for (text++; *text >= '0' && *text <= '9'; text++, worth /= 10)
        *fraction += (*text - '0') * worth;
    return text;
}

bool calendar_parse_instant(const char *text, int64_t *wall)
{
    struct tm parts = {.tm_isdst = -1};
    int64_t fraction = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest || !calendar_has(day_of(&parts)))
        return false;
    rest = read_fraction(read_time(rest, &parts), &fraction);
    const bool zoned = rest && *rest;
    if (zoned)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest)
        return false;
    const long offset = parts.tm_gmtoff;
    const int64_t seconds = zoned ? timegm(&parts) - offset : mktime(&parts);
    /* A second to spare leaves room for the fraction. */
    if (llabs(seconds) >= INT64_MAX / SECOND)
        return false;
    *wall = seconds * SECOND + fraction;
    return true;
}

const char *calendar_format_instant(arena *pool, int64_t wall)
{
    struct tm parts = {0};
    char text[32] = "";
    gmtime_r(&(time_t){wall / SECOND}, &parts);
    (void)strftime(text, sizeof text, "%FT%T", &parts);
    return arena_format(pool, "%s.%03" PRId64 "Z", text, wall % SECOND / MILLISECOND);
}
