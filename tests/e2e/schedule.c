/* What a schedule runs, under a calendar clock that the test sets. */
#include "support/schedule_job.h"

#define DAILY "{cron: '30 2 * * *', timezone: UTC%s}"

static void write_daily(const char *more, const char *params)
{
    schedule_job_write(text_format(DAILY, more), params, SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
}

static json_t *standing_at(const char *now)
{
    const outcome shown = RUN_WITH(schedule_job_at(now), "status", "jobs.yaml", "job", "--json");
    return json_object_get(report_parse(shown.out), "schedule");
}

static void assert_week_gives(const char *more, const char *params, const char *days, int dropped)
{
    remove_tree(".batchrun");
    write_daily(more, params);
    assert_file_text("ran.txt", "");
    for (int again = 0; again < 2; again++) {
        assert_string_equal(assert_exit(schedule_job_once("2027-01-08T12:00Z"), 0).err, "");
        assert_file_text("ran.txt", days);
    }
    const json_t *const standing = standing_at("2027-01-08T12:00Z");
    assert_int_equal(report_number(standing, "dropped"), dropped);
    assert_string_equal(report_text(standing, "next"), "2027-01-09T02:30:00+00:00");
    assert_exit(schedule_job_once("2027-01-09T02:30:20Z"), 0);
    assert_file_text("ran.txt", text_format("%s09 ", days));
}

TEST(a_week_of_outage_is_caught_up_as_the_policy_says)
{
    const char *const week = "02 03 04 05 06 07 08 ";
    assert_week_gives("", SCHEDULE_JOB_DATED, week, 0);
    assert_week_gives(", catch_up: latest", SCHEDULE_JOB_DATED, "08 ", 6);
    assert_week_gives(", catch_up: none", SCHEDULE_JOB_DATED, "", 7);
    assert_week_gives("", SCHEDULE_JOB_UNDATED, "08 ", 6);
    assert_week_gives(", catch_up: all", SCHEDULE_JOB_UNDATED, week, 0);
}

TEST(a_minutely_schedule_carries_on_after_a_week_and_keeps_one_row)
{
    schedule_job_write("'* * * * *'", SCHEDULE_JOB_UNDATED, SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-01T12:00:30Z"), 0);
    assert_exit(schedule_job_once("2027-01-08T12:00:30Z"), 0);
    assert_exit(schedule_job_once("2027-01-08T12:01:30Z"), 0);
    assert_int_equal(schedule_job_completions(), 2);
    assert_contains(RUN("status", "jobs.yaml").out, "dropped 10,079 fire times");
    assert_rows(".batchrun/state.db",
                "select count(*) from schedules; select count(*) from finished", "1\n0\n");
}

TEST(a_failure_names_the_command_that_resumes_it)
{
    const char *const command = "batchrun jobs.yaml job day=2027-01-02 shop='a b'";
    const char *const hint = text_format("run `%s` to resume", command);
    schedule_job_write("{cron: '@daily', params: {shop: a b}}",
                       SCHEDULE_JOB_DATED ", shop: {identifying: false}", ". ./script");
    append_text("jobs.yaml", "    on_failure: {shell: cat >told}\n");
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    write_text("script", "kill $$");
    assert_exit_saying(schedule_job_once("2027-01-02T12:00Z"), 1, hint);
    assert_contains(read_text("told"), hint);
    assert_contains(RUN("status", "jobs.yaml", "job", "day=2027-01-02").out, hint);
    assert_exit_saying(RUN("schedule", "jobs.yaml", "job", "--from=2020-01-09", "--to=2020-01-09"),
                       1, "the same command");
    write_text("script", "false"); /* its hint speaks of no command */
    const outcome later = assert_exit(schedule_job_once("2027-01-03T12:00Z"), 1);
    assert_int_equal(text_count(later.err, command), 1);
    write_text("script", "true");
    assert_exit(run_shell("%s", command), 0);
    assert_contains(RUN("status", "jobs.yaml", "job", "day=2027-01-02").out,
                    "COMPLETED, instance 1");
}

TEST(a_clock_set_back_and_a_purge_repeat_nothing)
{
    write_daily(", catch_up: all", SCHEDULE_JOB_UNDATED);
    assert_exit(schedule_job_once("2027-01-03T12:00Z"), 0);
    assert_exit(RUN("purge", "jobs.yaml", "--older-than", "0"), 0);
    assert_exit(schedule_job_once("2027-01-02T02:30:01Z"), 0);
    assert_exit(schedule_job_once("2027-01-04T12:00Z"), 0);
    assert_file_text("ran.txt", "02 03 04 ");
}

TEST(relative_dates_come_from_the_fire_time_in_its_zone_in_nested_jobs_too)
{
    write_text("jobs.yaml",
               "jobs:\n  job:\n"
               "    schedule: {cron: 0 1 * * *, timezone: Pacific/Auckland,"
               " params: {day: yesterday, word: '${env.TZ}'}}\n"
               "    params: {day: {type: date}, word: {}}\n    steps:\n"
               "      - {name: a, tasklet: {type: command, shell: echo $day $word >> ran.txt}}\n"
               "      - {name: b, job: inner}\n"
               "  inner:\n    params: {day: {type: date, default: today}}\n"
               "    steps: [{name: a, tasklet: {type: command, shell: echo $day >> ran.txt}}]\n");
    assert_exit(schedule_job_once("2027-01-01T00:00Z"), 0);
    assert_exit(schedule_job_once("2027-01-02T11:30Z"), 0);
    assert_file_text("ran.txt", "2027-01-01 UTC\n2027-01-02\n");
}

TEST(a_date_that_is_made_from_a_dropped_file_is_in_the_schedules_zone)
{
    write_text("jobs.yaml",
               "jobs:\n  job:\n    schedule: {cron: '@daily', timezone: Pacific/Auckland}\n"
               "    params:\n      file: {type: path}\n"
               "      day: {type: date, default: '${file:stem}', identifying: false}\n"
               "    each: {param: file, path: inbox/*, settle: 0}\n"
               "    steps: [{name: a, tasklet: {type: command, shell: echo $day > ran.txt}}]\n");
    write_text("inbox/today.csv", "");
    assert_exit(RUN_WITH(schedule_job_at("2027-01-01T20:00Z"), "jobs.yaml", "job"), 0);
    assert_file_text("ran.txt", "2027-01-02\n");
}

TEST(a_failed_day_holds_up_later_ones_and_is_tried_once_for_each_fire_time)
{
    write_daily("", SCHEDULE_JOB_DATED);
    write_text("fail-03", "");
    assert_exit_saying(schedule_job_once("2027-01-05T12:00Z"), 1, "abandon", "day=2027-01-03");
    assert_exit(schedule_job_once("2027-01-05T12:01Z"), 0);
    assert_file_text("ran.txt", "02 03 ");
    assert_true(json_is_true(json_object_get(standing_at("2027-01-05T12:01Z"), "overdue")));
    assert_exit(schedule_job_once("2027-01-06T02:30Z"), 1);
    remove_tree("fail-03");
    assert_exit(schedule_job_once("2027-01-07T02:30Z"), 0);
    assert_file_text("ran.txt", "02 03 03 03 04 05 06 07 ");
}

TEST(an_abandoned_day_lets_the_later_ones_run)
{
    write_daily("", SCHEDULE_JOB_DATED);
    write_text("fail-02", "");
    assert_exit(schedule_job_once("2027-01-03T12:00Z"), 1);
    assert_exit(RUN("abandon", "jobs.yaml", "job", "day=2027-01-02"), 0);
    assert_exit(schedule_job_once("2027-01-03T12:01Z"), 0);
    assert_file_text("ran.txt", "02 03 ");
}

TEST(days_run_by_hand_are_resumed_first_or_passed_over)
{
    write_daily("", SCHEDULE_JOB_DATED);
    assert_exit(RUN("jobs.yaml", "job", "day=2027-01-03"), 0);
    write_text("fail-01", "");
    assert_exit(RUN_WITH(schedule_job_at("2027-01-01T13:00Z"), "jobs.yaml", "job"), 1);
    assert_exit(schedule_job_once("2027-01-04T12:00Z"), 1);
    remove_tree("fail-01");
    assert_exit(schedule_job_once("2027-01-05T12:00Z"), 0);
    assert_file_text("ran.txt", "03 01 01 01 02 04 05 ");
}

TEST(a_failed_undated_run_does_not_stop_the_schedule)
{
    write_daily(", catch_up: all", SCHEDULE_JOB_UNDATED);
    write_text("fail-03", "");
    assert_exit(schedule_job_once("2027-01-05T12:00Z"), 1);
    assert_file_text("ran.txt", "02 03 04 05 ");
}

TEST(a_run_that_cannot_begin_is_tried_once_and_stays_due)
{
    write_daily("", SCHEDULE_JOB_DATED ", key: {secret: true, file: key.txt}");
    const outcome ended = assert_exit(schedule_job_once("2027-01-03T12:00Z"), 1);
    assert_int_equal(text_count(ended.err, "batchrun: "), 1);
    write_text("key.txt", "sesame\n");
    assert_exit(schedule_job_once("2027-01-03T12:01Z"), 0);
    assert_file_text("ran.txt", "02 03 ");
}

TEST(a_changed_or_restored_schedule_has_no_backlog_but_keeps_what_was_due)
{
    schedule_job_write("'@yearly'", SCHEDULE_JOB_DATED, SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    schedule_job_write("'0 3 * * *'", SCHEDULE_JOB_DATED, SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-10T12:00Z"), 0);
    assert_file_text("ran.txt", "");
    schedule_job_write("'0 4 * * *'", SCHEDULE_JOB_DATED, SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-12T12:00Z"), 0);
    assert_file_text("ran.txt", "11 12 ");

    assert_exit(run_shell("sed 's/^  job:/  other:/' -i jobs.yaml"), 0);
    assert_exit(schedule_job_once("2027-01-12T13:00Z"), 0);
    schedule_job_write("'0 4 * * *'", SCHEDULE_JOB_DATED, SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-20T12:00Z"), 0);
    assert_file_text("ran.txt", "");
}

static outcome backfill(const char *from, const char *to)
{
    return RUN_WITH(schedule_job_at("2027-01-20T12:00Z"), "schedule", "jobs.yaml", "job", "--from",
                    from, "--to", to);
}

TEST(a_backfill_runs_in_order_stops_at_a_failure_and_resumes)
{
    for (const char *const *params = LIST(SCHEDULE_JOB_DATED, SCHEDULE_JOB_UNDATED); *params;
         params++) {
        remove_tree(".batchrun");
        schedule_job_write("{cron: 0 0 * * *, timezone: Asia/Tokyo}", *params, SCHEDULE_JOB_NOTE);
        write_text("fail-04", "");
        assert_exit(backfill("2027-01-03", "2027-01-06"), 1);
        remove_tree("fail-04");
        assert_exit(backfill("2027-01-03", "2027-01-06"), 0);
        assert_exit(backfill("2027-01-03", "2027-01-06"), 0);
        assert_exit(backfill("2027-01-19", "2027-02-01"), 0);
        assert_file_text("ran.txt", "03 04 04 05 06 19 20 ");
    }
    assert_exit_saying(backfill("2027-01-06", "2027-01-03"), 2, "no fire time");
    assert_exit_saying(backfill("2027-02-30", "2027-03-03"), 2, "--from", "not a date");
    assert_exit_saying(RUN("schedule", "jobs.yaml", "--from", "2027-01-01"), 2, "--to");
}

TEST(a_drop_folder_is_scanned_once_for_a_fire_time)
{
    write_text("jobs.yaml",
               "jobs:\n  job:\n    schedule: '@daily'\n    params: {file: {type: path}}\n"
               "    each: {param: file, path: inbox/*, settle: 0}\n"
               "    steps: [{name: a, tasklet: {type: command, shell: cat $file >> ran.txt}}]\n");
    write_text("inbox/a", "a");
    write_text("inbox/b", "b");
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    assert_exit(schedule_job_once("2027-01-02T12:00Z"), 0);
    write_text("inbox/c", "c");
    assert_exit(schedule_job_once("2027-01-02T13:00Z"), 0);
    assert_file_text("ran.txt", "ab");
    assert_exit(schedule_job_once("2027-01-03T13:00Z"), 0);
    assert_file_text("ran.txt", "abc");
}

TEST(check_and_schedule_refuse_a_wrong_schedule_at_its_place)
{
    static const char *const cases[][3] = {
        {"0 0 31 4 *", "", "never fires"},
        {"0 0 * *", "", "5 fields"},
        {"{cron: '@daily', timezone: Europe/Berlim}", "", "no time zone"},
        {"{cron: '@daily', every: 1h}", "", "exactly one"},
        {"{timezone: UTC}", "", "exactly one"},
        {"{every: 10}", "", "not an interval"},
        {"{every: 1h, catch_up: some}", "", "catch_up"},
        {"{every: 1h}", "size: {type: int}", "no value for the parameter size"},
        {"{every: 1h, params: {size: big}}", "size: {type: int}", "parameter size"},
        {"{every: 1h, params: {sise: 1}}", "size: {default: 1}", "no parameter \"sise\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        schedule_job_write(cases[i][0], cases[i][1], "exit");
        assert_exit_saying(RUN("check", "jobs.yaml"), 2, "jobs.yaml:3:", cases[i][2]);
        assert_exit_saying(RUN("schedule", "jobs.yaml"), 2, cases[i][2]);
    }
    assert_false(file_exists(".batchrun"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_week_of_outage_is_caught_up_as_the_policy_says),
        SCRATCH_TEST(a_minutely_schedule_carries_on_after_a_week_and_keeps_one_row),
        SCRATCH_TEST(a_failure_names_the_command_that_resumes_it),
        SCRATCH_TEST(a_clock_set_back_and_a_purge_repeat_nothing),
        SCRATCH_TEST(relative_dates_come_from_the_fire_time_in_its_zone_in_nested_jobs_too),
        SCRATCH_TEST(a_date_that_is_made_from_a_dropped_file_is_in_the_schedules_zone),
        SCRATCH_TEST(a_failed_day_holds_up_later_ones_and_is_tried_once_for_each_fire_time),
        SCRATCH_TEST(an_abandoned_day_lets_the_later_ones_run),
        SCRATCH_TEST(days_run_by_hand_are_resumed_first_or_passed_over),
        SCRATCH_TEST(a_failed_undated_run_does_not_stop_the_schedule),
        SCRATCH_TEST(a_run_that_cannot_begin_is_tried_once_and_stays_due),
        SCRATCH_TEST(a_changed_or_restored_schedule_has_no_backlog_but_keeps_what_was_due),
        SCRATCH_TEST(a_backfill_runs_in_order_stops_at_a_failure_and_resumes),
        SCRATCH_TEST(a_drop_folder_is_scanned_once_for_a_fire_time),
        SCRATCH_TEST(check_and_schedule_refuse_a_wrong_schedule_at_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
