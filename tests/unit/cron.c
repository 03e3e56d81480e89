/* Fire times, against a daemon that looks at the clock once a minute. */
#include "base/calendar.h"
#include "base/clock.h"
#include "schedule/timetable.h"
#include "support/support.h"

#include <time.h>

enum { MINUTE = 60, DAY = 86400, LARGE_CHANGE = 3 * 3600 };

static int64_t instant(const char *text)
{
    int64_t parsed = 0;
    assert_true(calendar_parse_instant(text, &parsed));
    return parsed;
}

static timetable parse(const char *rule, const char *zone)
{
    timetable times;
    error err;
    if (!timetable_parse(rule, zone, &times, &err) || !timetable_check_zone(zone, &err))
        FAIL("%s: %s", rule, err.message);
    return times;
}

static const char *coming(const char *rule, const char *zone, const char *after, int count)
{
    const timetable times = parse(rule, zone);
    const char *text = "";
    for (int64_t time = instant(after); count--;) {
        time = timetable_next(&times, time);
        text = text_format("%s%s%.16s", text, *text ? " " : "",
                           time == NEVER ? "never" : timetable_format(test_pool(), &times, time));
    }
    return text;
}

#define assert_coming(rule, count, expected)                                                       \
    assert_string_equal(coming(rule, "UTC", "2027-01-01T00:00Z", count), expected)

TEST(the_additions_name_the_days_of_a_printed_calendar)
{
    assert_coming("0 0 L * *", 2, "2027-01-31T00:00 2027-02-28T00:00");
    assert_coming("0 0 LW * *", 3, "2027-01-29T00:00 2027-02-26T00:00 2027-03-31T00:00");
    assert_coming("0 0 lw Jul *", 1, "2027-07-30T00:00");
    assert_coming("0 0 * * mon#2,FriL", 2, "2027-01-11T00:00 2027-01-29T00:00");
    assert_coming("0 0 * * Saturday-Sunday", 2, "2027-01-02T00:00 2027-01-03T00:00");
    assert_coming(" 5\t4  * * * ", 1, "2027-01-01T04:05");
    assert_coming("0 0 30 2 *", 1, "never");
}

TEST(shorthands_and_intervals_fire_on_round_times)
{
    assert_coming("@hourly", 1, "2027-01-01T01:00");
    assert_coming("@daily", 1, "2027-01-02T00:00");
    assert_coming("@weekly", 1, "2027-01-03T00:00");
    assert_coming("@monthly", 1, "2027-02-01T00:00");
    assert_coming("@yearly", 1, "2028-01-01T00:00");
    assert_coming("every 1h30m", 2, "2027-01-01T01:30 2027-01-01T03:00");
}

TEST(a_time_that_summer_time_always_skips_never_fires)
{
    assert_string_equal(coming("* 2 * 3 0L", "Europe/Berlin", "2027-01-01T00:00Z", 1), "never");
}

TEST(mistakes_are_refused)
{
    const char *const *const wrong = LIST(
        "", "* * * *", "0 * * * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "* * * 13 *",
        "* * * * 8", "*/0 * * * *", "5/10 * * * *", "9-3 * * * *", "1,,2 * * * *", "1- * * * *",
        "* * ? * *", "* * * * mon#6", "* * * * L", "* * * janu *", "-1 * * * *", "*5 * * * *",
        "99999999999999999999 * * * *", "@reboot", "every 0s", "every 1500ms", "every day");
    for (const char *const *rule = wrong; *rule; rule++) {
        error err;
        if (timetable_parse(*rule, NULL, &(timetable){0}, &err))
            FAIL("\"%s\" was accepted", *rule);
        assert_true(err.hint[0]);
    }
    for (const char *const *zone = LIST("Europe/Berlim", "Europe", "zone.tab", "UTC+2"); *zone;
         zone++)
        assert_false(timetable_check_zone(*zone, &(error){0}));
}

/* A field is made together with the set that it stands for, so the parser is tested too. */
typedef struct {
    const char *text;
    bool has[60];
} random_field;

static random_field make_field(random_source *dice, size_t least, size_t most, size_t stars)
{
    random_field made = {"", {0}};
    const bool star = random_below(dice, 10) < stars;
    for (size_t items = star ? 1 : 1 + random_below(dice, 3); items--;) {
        const size_t first = star ? least : least + random_below(dice, most - least + 1);
        const size_t last = star ? most : first + random_below(dice, most - first + 1);
        const size_t step = random_below(dice, 2) ? 1 : 2 + random_below(dice, most / 2);
        for (size_t value = first; value <= last; value += step)
            made.has[value] = true;
        made.text =
            text_format("%s%s%s%s", made.text, star ? "*" : text_format("%zu-%zu", first, last),
                        step > 1 ? text_format("/%zu", step) : "", items ? "," : "");
    }
    return made;
}

typedef struct {
    random_field minute, hour, day, weekday;
} random_rule;

static bool reads_right(const random_rule *rule, time_t reading)
{
    struct tm parts;
    gmtime_r(&reading, &parts);
    const bool day = rule->day.has[parts.tm_mday];
    const bool weekday =
        rule->weekday.has[parts.tm_wday] || (!parts.tm_wday && rule->weekday.has[7]);
    const bool both = *rule->day.text == '*' || *rule->weekday.text == '*';
    return rule->minute.has[parts.tm_min] && rule->hour.has[parts.tm_hour] &&
           (both ? day && weekday : day || weekday);
}

/* `*reached` is the highest reading for which fixed times have been run. */
static bool daemon_fires(const random_rule *rule, time_t time, time_t *reached)
{
    struct tm parts;
    localtime_r(&time, &parts);
    const time_t reading = time + parts.tm_gmtoff;
    if (labs(reading - MINUTE - *reached) >= LARGE_CHANGE)
        *reached = reading - MINUTE;
    bool fires = false;
    while (*reached < reading)
        fires |= reads_right(rule, *reached += MINUTE);
    const bool wild = *rule->minute.text == '*' || *rule->hour.text == '*';
    return wild ? reads_right(rule, reading) : fires;
}

static int64_t compare_with_daemon(random_source *dice, const char *zone, time_t change)
{
    const random_rule rule = {make_field(dice, 0, 59, 2), make_field(dice, 0, 23, 2),
                              make_field(dice, 1, 31, 8), make_field(dice, 0, 7, 7)};
    const timetable times = parse(text_format("%s %s %s * %s", rule.minute.text, rule.hour.text,
                                              rule.day.text, rule.weekday.text),
                                  zone);
    const time_t start = change - DAY;
    const time_t end = change + DAY + DAY;
    int64_t count = 0;
    int64_t quiet_since = start;
    time_t reached = 0;
    for (time_t time = start + MINUTE; time <= end; time += MINUTE) {
        if (!daemon_fires(&rule, time, &reached))
            continue;
        const int64_t between =
            quiet_since + (int64_t)random_below(dice, (size_t)(time - quiet_since));
        if (timetable_next(&times, quiet_since * SECOND) != time * SECOND ||
            timetable_next(&times, between * SECOND + 1) != time * SECOND)
            FAIL("\"%s\" in %s should next fire at %s", times.rule, zone,
                 timetable_format(test_pool(), &times, time * SECOND));
        quiet_since = time;
        count++;
    }
    assert_int_equal(timetable_between(&times, start * SECOND, end * SECOND).count, count);
    return count;
}

TEST(fire_times_agree_with_a_simulation_across_clock_changes)
{
    static const char *const changes[][2] = {
        {"Europe/Berlin", "2021-03-28"},       {"Europe/Berlin", "2021-10-31"},
        {"America/New_York", "2022-03-13"},    {"America/New_York", "2022-11-06"},
        {"America/Sao_Paulo", "2017-10-15"},   {"America/Sao_Paulo", "2018-02-18"},
        {"Australia/Lord_Howe", "2022-04-03"}, {"Australia/Lord_Howe", "2022-10-02"},
        {"Antarctica/Troll", "2022-03-27"},    {"Antarctica/Troll", "2022-10-30"},
        {"Pacific/Apia", "2011-12-30"},        {"Asia/Kathmandu", "1986-01-01"},
        {"Antarctica/Casey", "2010-03-05"},    {"UTC", "2024-02-29"},
    };
    random_source dice = {7};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        const time_t change = instant(text_format("%sT00:00Z", changes[i][1])) / SECOND;
        calendar_zone outer = calendar_enter_zone(changes[i][0]);
        int64_t fired = 0;
        for (int round = 0; round < 80; round++)
            fired += compare_with_daemon(&dice, changes[i][0], change);
        calendar_leave_zone(&outer);
        assert_true(fired > 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_additions_name_the_days_of_a_printed_calendar),
        SCRATCH_TEST(shorthands_and_intervals_fire_on_round_times),
        SCRATCH_TEST(a_time_that_summer_time_always_skips_never_fires),
        SCRATCH_TEST(mistakes_are_refused),
        SCRATCH_TEST(fire_times_agree_with_a_simulation_across_clock_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
