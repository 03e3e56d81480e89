/* Cron expressions, against a second reading of the text and a walk over days and minutes. */
#include "base/clock.h"
#include "fuzz/fuzz.h"
#include "schedule/timetable.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

enum { MINUTE = 60, DAY = 86400, HORIZON = 70 * DAY, YEAR_2027 = 1798761600 };

/* Takes a number, or a name by its first three letters. */
static long take_value(const char **at, const char *names, long least)
{
    char *end = NULL;
    if (isdigit((unsigned char)**at)) {
        const long number = strtol(*at, &end, 10);
        *at = end;
        return number;
    }
    const char *const name = strcasestr(names, text_format(" %.3s", *at)) + 1;
    const size_t whole = strcspn(name, " ");
    *at += strncasecmp(*at, name, whole) ? 3 : whole;
    return least + (long)(text_count(names, " ") - text_count(name - 1, " "));
}

typedef struct {
    long least, most;
    const char *names;
} field_kind;

static const field_kind kinds[] = {
    {0, 59, ""},
    {0, 23, ""},
    {1, 31, ""},
    {1, 12,
     " january february march april may june july august september october november december"},
    {0, 7, " sunday monday tuesday wednesday thursday friday saturday"},
};

static struct tm parts_of(int64_t time)
{
    struct tm parts;
    gmtime_r(&(time_t){time}, &parts);
    return parts;
}

static bool is_last_workday(int64_t time)
{
    const int month = parts_of(time).tm_mon;
    bool last = parts_of(time).tm_wday % 6 != 0;
    while (last && parts_of(time += DAY).tm_mon == month)
        last = parts_of(time).tm_wday % 6 == 0;
    return last;
}

static bool item_has(const char *item, const field_kind *kind, long value, int64_t time)
{
    const bool weekday = kind->most == 7;
    if (tolower((unsigned char)*item) == 'l')
        return tolower((unsigned char)item[1]) == 'w' ? is_last_workday(time)
                                                      : parts_of(time + DAY).tm_mday == 1;
    long first = kind->least, last = kind->most;
    if (*item == '*')
        item++;
    else
        first = last = take_value(&item, kind->names, kind->least);
    if (tolower((unsigned char)*item) == 'l')
        return first % 7 == value && parts_of(time + 7 * DAY).tm_mday <= 7;
    if (*item == '#')
        return first % 7 == value && (parts_of(time).tm_mday + 6) / 7 == strtol(item + 1, NULL, 10);
    if (*item == '-') {
        item++;
        last = take_value(&item, kind->names, kind->least);
    }
    const long step = *item == '/' ? strtol(item + 1, NULL, 10) : 1;
    for (long each = first; each <= (weekday && first && !last ? 7 : last); each += step)
        if ((weekday ? each % 7 : each) == value)
            return true;
    return false;
}

static bool field_has(char *const *fields, size_t index, long value, int64_t time)
{
    for (const char *item = fields[index]; item; item = strchr(item, ',')) {
        item += *item == ',';
        if (item_has(item, &kinds[index], value, time))
            return true;
    }
    return false;
}

static bool has_day(char *const *fields, int64_t time)
{
    const struct tm parts = parts_of(time);
    const bool day = field_has(fields, 2, parts.tm_mday, time);
    const bool weekday = field_has(fields, 4, parts.tm_wday, time);
    return field_has(fields, 3, parts.tm_mon + 1, time) &&
           (*fields[2] == '*' || *fields[4] == '*' ? day && weekday : day || weekday);
}

/* For a valid expression of five fields. NEVER if it does not fire within the horizon. */
static int64_t walk_to_next(const char *rule, int64_t after)
{
    char *fields[COUNT_OF(kinds)], *rest = arena_text(test_pool(), rule);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strtok_r(i ? NULL : rest, " \t\r\n", &rest);
    for (int64_t time = (after / MINUTE + 1) * MINUTE, step; time <= after + HORIZON;
         time += step - time % step) {
        step = !has_day(fields, time)                              ? DAY
               : !field_has(fields, 1, time % DAY / 3600, time)    ? 3600
               : !field_has(fields, 0, time % 3600 / MINUTE, time) ? MINUTE
                                                                   : 0;
        if (!step)
            return time;
    }
    return NEVER;
}

static void run(fuzz_input input)
{
    const char *const rule = input.text.data;
    const int64_t after = YEAR_2027 + input.variant * (int64_t)(5 * DAY) + input.seed * 1801;
    timetable times;
    error err;
    if (!timetable_parse(rule, NULL, &times, &err)) {
        assert_true(*err.message && *err.hint);
        return;
    }
    if (times.interval) {
        assert_true(timetable_next(&times, after * SECOND) > after * SECOND);
        return;
    }
    int64_t match = 0;
    const bool fires = cron_first_match(&times.expression, after + 1, after + HORIZON, &match);
    if (!strchr(rule, '@'))
        assert_int_equal(fires ? match : NEVER, walk_to_next(rule, after));
}

const fuzz_target cron_target = {
    "cron", run,
    LIST("0a*/15 9-17 * * mon-fri", "1b5-59/15,0 22-23,0-5 1-7 jan-JUN/2 Saturday-Sunday",
         "2c0 0 L,lw * 5L,mon#2,7#5", "3d 30\t2 */2 February,12 0-7/3 ", "4e@daily",
         "5fevery 1h30m", "6g0 0 30 2 *")};
