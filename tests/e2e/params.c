/* Date parameters: their spellings, relative dates and formats. */
#include "support/support.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "spec/date.h"

#include <stdlib.h>
#include <string.h>

/* As rules, so that they need no time zone database. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define KIRITIMATI "<+14>-14"

static void write_job(const char *params, const char *output)
{
    write_text("in.txt", "a\n");
    write_text("j.yaml", text_format("jobs:\n  j:\n    params: {%s}\n    steps:\n"
                                     "      - name: s\n"
                                     "        reader: {type: lines, path: in.txt}\n"
                                     "        writer: {type: lines, path: \"%s\"}\n",
                                     params, output));
}

static const char *resolved(const char *zone, const char *now, const char *day)
{
    remove_tree(".batchrun");
    const launch how = {.environment =
                            LIST(text_format("TZ=%s", zone), text_format("BATCHRUN_NOW=%s", now))};
    const outcome ended =
        assert_exit(RUN_WITH(how, "j.yaml", "j", text_format("day=%s", day), "--json"), 0);
    return report_text(json_object_get(report_parse(ended.out), "params"), "day");
}

static const char *parsed(const char *text, calendar_day today)
{
    const char *const date = date_parse(test_pool(), text, today);
    return date ? date : "refused";
}

TEST(every_unambiguous_spelling_gives_the_iso_date)
{
    for (const char *const *text =
             LIST("2027-01-02", "2027-1-2", "2027/01/02", "2027.01.02", "20270102", "2 Jan 2027",
                  "02-JAN-2027", "January 2, 2027", "jan 2 2027", " 2027-01-02\r\n");
         *text; text++)
        assert_string_equal(parsed(*text, (calendar_day){2000, 1, 1}), "2027-01-02");
}

TEST(ambiguous_and_impossible_dates_are_refused)
{
    for (const char *const *text =
             LIST("01/02/2027", "01/02/27", "1.2.2027", "27-01-02", "2027112", "2027-02-29",
                  "2027-13-01", "2027-01-02T03:04", "2 Jan 27", "7d", "-7", "-d", "-1h", "-1min",
                  "todayx", "-999999y", "+99999999999d", " ");
         *text; text++)
        assert_string_equal(parsed(*text, (calendar_day){2000, 1, 1}), "refused");
    write_job("day: {type: date}", "out.txt");
    assert_exit_saying(RUN("j.yaml", "j", "day=01/02/2027"), 2, "01/02/2027", "is not a date",
                       "yesterday");
}

TEST(offsets_follow_the_calendar)
{
    const char *const cases[][2] = {
        {"Today", "2028-03-31"}, {"yesterday", "2028-03-30"}, {"tomorrow", "2028-04-01"},
        {"-7d", "2028-03-24"},   {"+1w", "2028-04-07"},       {"-1m", "2028-02-29"},
        {"-13m", "2027-02-28"},  {"+10m", "2029-01-31"},      {"-1y", "2027-03-31"},
        {"+0d", "2028-03-31"},   {"-2 weeks", "2028-03-17"},  {"today - 1 day", "2028-03-30"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(parsed(cases[i][0], (calendar_day){2028, 3, 31}), cases[i][1]);
}

TEST(offsets_in_days_agree_with_the_date_program)
{
    const char *questions = "", *answers = "";
    for (int days = -50000; days <= 50000; days += 317) {
        questions = text_format("%s2027-01-02 %+d days\n", questions, days);
        answers = text_format("%s%s\n", answers,
                              parsed(text_format("%+dd", days), (calendar_day){2027, 1, 2}));
    }
    write_text("questions", questions);
    assert_string_equal(answers, assert_exit(run_shell("date -u -f questions +%%F"), 0).out);
}

TEST(today_is_the_local_day_even_around_a_clock_change)
{
    write_job("day: {type: date}", "out.txt");
    assert_string_equal(resolved("UTC0", "2027-01-01T23:30:00Z", "today"), "2027-01-01");
    assert_string_equal(resolved(BERLIN, "2027-01-01T23:30:00Z", "today"), "2027-01-02");
    assert_string_equal(resolved("UTC0", "2027-01-02T00:30:00.5+01:00", "today"), "2027-01-01");
    assert_string_equal(resolved(BERLIN, "2027-06-01", "today"), "2027-06-01");
    /* 24 hours before the first is the 27th, and before the second still the 31st. */
    assert_string_equal(resolved(BERLIN, "2027-03-29T00:30+02:00", "yesterday"), "2027-03-28");
    assert_string_equal(resolved(BERLIN, "2027-10-31T23:30+01:00", "yesterday"), "2027-10-30");
}

TEST(a_named_zone_leaves_the_local_one_alone)
{
    const int64_t noon_of_the_first_day = 12 * 3600 * SECOND;
    test_setenv("TZ", "UTC0");
    assert_int_equal(calendar_day_at(noon_of_the_first_day, KIRITIMATI).day, 2);
    assert_int_equal(calendar_day_at(noon_of_the_first_day, NULL).day, 1);
    assert_string_equal(getenv("TZ"), "UTC0");
}

TEST(formats_work_in_options_and_in_defaults)
{
    write_job("day: {type: date, default: yesterday}, tag: {default: \"${day:%G-W%V-%a}\"}",
              "${day:%Y/%m/%-d}/${tag}.${day}");
    const launch how = {.environment = LIST("BATCHRUN_NOW=2027-01-03T12:00")};
    const outcome ended = assert_exit(RUN_WITH(how, "j.yaml", "j", "--json"), 0);
    assert_file_text("2027/01/2/2026-W53-Sat.2027-01-02", "a\n");
    assert_null(strstr(report_text(report_parse(ended.out), "started"), "2027-01-03T12:00"));
    assert_contains(RUN_WITH(how, "history", "j.yaml", "j", "day=-1d").out, "COMPLETED");
    assert_null(strstr(RUN_WITH(how, "history", "j.yaml", "j", "day=-2d").out, "COMPLETED"));
}

TEST(an_optional_date_that_is_not_set_is_empty_in_any_format)
{
    write_job("day: {type: date, default: \"\"}", "out${day:%Y}.txt");
    assert_exit(RUN("j.yaml", "j"), 0);
    assert_true(file_exists("out.txt"));
}

TEST(check_lists_every_wrong_format_and_default)
{
    write_job("day: {type: date}, n: {type: int}, late: {type: date, default: 2027-02-30}",
              "${day:%Y%M}${day:YYYY}${day:%}${n:%Y}${dya:%Y}");
    assert_exit_saying(RUN("check", "j.yaml"), 2, "has %M", "names no part", "has %,",
                       "the type of n is int", "did you mean \"day\"", "2027-02-30");
}

TEST(a_wrong_batchrun_now_is_refused)
{
    write_job("day: {type: date, default: today}", "out.txt");
    for (const char *const *now = LIST("monday", "2027-02-30", "2027-01-02T25:00", "9999-01-01");
         *now; now++) {
        const launch how = {.environment = LIST(text_format("BATCHRUN_NOW=%s", *now))};
        assert_exit_saying(RUN_WITH(how, "j.yaml", "j"), 2, "BATCHRUN_NOW", *now);
    }
    assert_false(file_exists("out.txt"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_unambiguous_spelling_gives_the_iso_date),
        SCRATCH_TEST(ambiguous_and_impossible_dates_are_refused),
        SCRATCH_TEST(offsets_follow_the_calendar),
        SCRATCH_TEST(offsets_in_days_agree_with_the_date_program),
        SCRATCH_TEST(today_is_the_local_day_even_around_a_clock_change),
        SCRATCH_TEST(a_named_zone_leaves_the_local_one_alone),
        SCRATCH_TEST(formats_work_in_options_and_in_defaults),
        SCRATCH_TEST(an_optional_date_that_is_not_set_is_empty_in_any_format),
        SCRATCH_TEST(check_lists_every_wrong_format_and_default),
        SCRATCH_TEST(a_wrong_batchrun_now_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
