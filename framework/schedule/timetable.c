/* Turns the clock readings that a cron expression matches into instants.
 *
 * Time is walked in stretches during which the zone's offset stays the same. Where the offset
 * changes, Debian cron's rules apply. An expression whose minute or hour starts with a star follows
 * the clock as it reads. One with a fixed time fires once at the change for the readings that were
 * skipped, and does not fire for a reading that comes a second time. A change of three hours or
 * more is a new calendar rather than summer time, and every expression just follows it. */
#include "schedule/timetable.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "spec/scalar.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define INTERVAL_PREFIX "every "
#define ZONE_FOLDER "/usr/share/zoneinfo"
#define ZONE_MAGIC "TZif"

/* In seconds, as is every time that the static functions here handle. */
#define DAY INT64_C(86400)
#define LARGE_CHANGE INT64_C(10800)
/* February has five Mondays again after 40 years at most, and nothing else is as rare. */
#define HORIZON (DAY * 366 * 41)
#define LAST_SECOND (INT64_MAX / SECOND - 2 * DAY)

bool timetable_parse(const char *rule, const char *zone, timetable *parsed, error *err)
{
    *parsed = (timetable){.rule = rule, .timezone = zone};
    if (strncmp(rule, INTERVAL_PREFIX, strlen(INTERVAL_PREFIX)) != 0)
        return cron_parse(rule, &parsed->expression, err);
    const char *const text = rule + strlen(INTERVAL_PREFIX);
    if (scalar_parse_duration(text, &parsed->interval) && parsed->interval > 0 &&
        parsed->interval % SECOND == 0)
        return true;
    error_set(err, ERROR_USAGE, "\"%.40s\" is not an interval of whole seconds", text);
    return error_hint(err, "write it as 30s, 10m or 1h30m");
}

bool timetable_check_zone(const char *zone, error *err)
{
    if (!strcmp(zone, "UTC"))
        return true;
    arena pool = {0};
    const char *const given = getenv("TZDIR");
    const char *const folder = given && *given ? given : ZONE_FOLDER;
    const int fd = open(arena_format(&pool, "%s/%s", folder, zone), O_RDONLY | O_CLOEXEC);
    arena_free(&pool);
    char magic[sizeof ZONE_MAGIC] = "";
    const bool is_zone = fd >= 0 && read(fd, magic, sizeof magic - 1) > 0 &&
                         !strcmp(magic, ZONE_MAGIC) && *zone != '/';
    if (fd >= 0)
        close(fd);
    if (is_zone)
        return true;
    error_set(err, ERROR_USAGE, "there is no time zone \"%.60s\"", zone);
    return access(folder, F_OK) == 0
               ? error_hint(err, "write a name from %s, such as Europe/Berlin or UTC", folder)
               : error_hint(err, "install tzdata: %s is missing", folder);
}

static int64_t offset_at(int64_t time)
{
    struct tm parts = {0};
    localtime_r(&(time_t){time}, &parts);
    return parts.tm_gmtoff;
}

/* The first time from `from` to `until` with another offset, or NEVER. No zone changes its offset
 * and changes it back within a day. */
static int64_t find_change(int64_t offset, int64_t from, int64_t until)
{
    int64_t same = from - 1;
    int64_t other = same;
    do {
        if (other == until)
            return NEVER;
        same = other;
        other = until - same > DAY ? same + DAY : until;
    } while (offset_at(other) == offset);
    while (other - same > 1) {
        const int64_t middle = same + (other - same) / 2;
        *(offset_at(middle) == offset ? &same : &other) = middle;
    }
    return other;
}

static bool repeats_a_reading(int64_t time, int64_t offset)
{
    const int64_t earlier = offset_at(time - LARGE_CHANGE);
    const int64_t shift = earlier - offset;
    return shift > 0 && shift < LARGE_CHANGE && offset_at(time - shift) == earlier;
}

static int64_t next_by_cron(const cron *rule, int64_t after)
{
    const int64_t limit = after < LAST_SECOND - HORIZON ? after + HORIZON : LAST_SECOND;
    int64_t offset = offset_at(after);
    int64_t from = after + 1;
    for (int64_t reading = 0; cron_first_match(rule, from + offset, limit, &reading);) {
        const int64_t time = reading - offset;
        const int64_t change = find_change(offset, from, time);
        if (change == NEVER && !(rule->fixed_time && repeats_a_reading(time, offset)))
            return time;
        if (change == NEVER) {
            from = time + 1;
            continue;
        }
        const int64_t shift = offset_at(change) - offset;
        if (rule->fixed_time && shift < LARGE_CHANGE && time < change + shift)
            return change;
        from = change;
        offset += shift;
    }
    return NEVER;
}

static int64_t round_down(int64_t value, int64_t unit)
{
    return value / unit - (value % unit < 0);
}

int64_t timetable_next(const timetable *times, int64_t after)
{
    int64_t next = NEVER;
    if (times->interval)
        return __builtin_mul_overflow(round_down(after, times->interval) + 1, times->interval,
                                      &next)
                   ? NEVER
                   : next;
    calendar_zone outer = calendar_enter_zone(times->timezone);
    next = next_by_cron(&times->expression, round_down(after, SECOND));
    calendar_leave_zone(&outer);
    return next == NEVER ? NEVER : next * SECOND;
}

fire_times timetable_between(const timetable *times, int64_t after, int64_t until)
{
    if (until <= after)
        return (fire_times){0};
    if (times->interval) {
        const int64_t last = round_down(until, times->interval);
        return (fire_times){last - round_down(after, times->interval), last * times->interval,
                            (last - 1) * times->interval};
    }
    fire_times found = {0};
    calendar_zone outer = calendar_enter_zone(times->timezone);
    for (int64_t time = after; (time = timetable_next(times, time)) <= until;)
        found = (fire_times){found.count + 1, time, found.last};
    calendar_leave_zone(&outer);
    return found;
}

const char *timetable_format(arena *pool, const timetable *times, int64_t instant)
{
    struct tm parts = {0};
    char reading[32] = "";
    calendar_zone outer = calendar_enter_zone(times->timezone);
    localtime_r(&(time_t){round_down(instant, SECOND)}, &parts);
    (void)strftime(reading, sizeof reading, "%FT%T", &parts);
    calendar_leave_zone(&outer);
    const long minutes = labs(parts.tm_gmtoff) / 60;
    return arena_format(pool, "%s%c%02ld:%02ld", reading, parts.tm_gmtoff < 0 ? '-' : '+',
                        minutes / 60, minutes % 60);
}

bool timetable_parse_instant(const timetable *times, const char *text, int64_t *instant)
{
    calendar_zone outer = calendar_enter_zone(times->timezone);
    const bool valid = calendar_parse_instant(text, instant);
    calendar_leave_zone(&outer);
    return valid;
}
