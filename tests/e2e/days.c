/* Dated jobs: `once`, and days that wait for one another. */
#include "support/flow_job.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#define DATED "params: {day: {type: date, default: today}},"
#define LOAD                                                                                       \
    "{name: load, reader: {type: csv, path: 'in-${day:%-d}.csv'},"                                 \
    " writer: {type: sqlite, database: d.db, table: t}}"
#define MONDAY 4

static launch on_night(int day)
{
    return launch_with((launch){0}, text_format("BATCHRUN_NOW=2027-01-%02dT02:30:00", day));
}
#define RUN_NIGHT(day, ...) RUN_WITH(on_night(day), "jobs.yaml", "j", ##__VA_ARGS__)

static void deliver(int day)
{
    write_text(text_format("in-%d.csv", day), text_format("n\n%d\n", day));
}

static void assert_loaded(const char *days)
{
    assert_rows("d.db", "select n from t order by rowid", days);
}

TEST(a_week_that_monday_blocked_is_done_in_order)
{
    flow_job_write_steps(DATED, LOAD);
    assert_exit(RUN_NIGHT(MONDAY), 1);
    for (int day = MONDAY + 1; day < MONDAY + 7; day++) {
        deliver(day);
        assert_exit_saying(RUN_NIGHT(day), 1, "in-4.csv", "abandon jobs.yaml j day=2027-01-04");
    }
    assert_exit(RUN("status", "jobs.yaml", "j"), 1);
    deliver(MONDAY);
    deliver(MONDAY + 7);
    assert_string_equal(assert_exit(RUN_NIGHT(MONDAY + 7), 0).err, "");
    assert_loaded("4\n5\n6\n7\n8\n9\n10\n11\n");
    assert_exit(RUN("status", "jobs.yaml", "j"), 0);
}

TEST(a_night_that_starts_while_the_last_still_runs_is_done_after_it)
{
    flow_job_write_steps(DATED, "{name: a, DO}, " LOAD);
    deliver(4);
    deliver(5);
    process *const monday = flow_job_start_held(on_night(4), "a");
    assert_exit_saying(RUN_NIGHT(5), 3, "will run after it");
    assert_exit_saying(RUN_NIGHT(4), 3, "already running");
    flow_job_release("a");
    assert_exit(process_wait(monday), 0);
    assert_loaded("4\n5\n");
}

TEST(a_day_that_is_repaired_by_hand_unblocks_the_others)
{
    flow_job_write_steps(DATED, LOAD);
    deliver(5);
    deliver(6);
    assert_exit(RUN_NIGHT(4), 1);
    assert_exit(RUN_NIGHT(5), 1);
    deliver(4);
    assert_exit_saying(RUN_NIGHT(5, "day=2027-01-04"), 0, "day=2027-01-05 is still unfinished");
    assert_exit(RUN_NIGHT(6), 0);
    assert_loaded("4\n5\n6\n");
}

TEST(a_day_that_was_begun_by_hand_blocks_the_nights_once_one_has_tried_it)
{
    flow_job_write_steps(DATED, LOAD);
    assert_exit(RUN_NIGHT(4, "day=2027-01-04"), 1);
    assert_exit(RUN_NIGHT(4), 1);
    assert_exit(RUN_NIGHT(4, "day=2027-01-04"), 1);
    deliver(5);
    assert_exit_saying(RUN_NIGHT(5), 1, "in-4.csv");
    deliver(4);
    assert_exit(RUN_NIGHT(5), 0);
    assert_loaded("4\n5\n");
}

/* The 3rd is a Sunday, whose number is 0. */
TEST(an_older_day_is_checked_with_its_own_values_before_it_runs)
{
    flow_job_write_steps(DATED, "{name: a, DO}");
    flow_job_set_exit("a", 1);
    assert_exit(RUN_NIGHT(3), 1);
    flow_job_set_exit("a", 0);
    flow_job_write_steps(DATED, "{name: a, DO}, {name: b, DO, threads: '${day:%w}'}");
    assert_exit_saying(RUN_NIGHT(4), 2, "less than 1", "day=2027-01-03");
    assert_ran("a ");
}

TEST(a_completed_day_is_not_run_again_unless_that_is_forced)
{
    flow_job_write_steps(DATED, LOAD);
    deliver(4);
    assert_exit(RUN_NIGHT(4), 0);
    assert_exit_saying(RUN_NIGHT(4), 0, "j day=2027-01-04 has already completed");
    append_text("in-4.csv", "44\n");
    assert_exit_saying(RUN_NIGHT(4), 2, "in-4.csv has changed", "--fresh");
    assert_exit_saying(RUN_NIGHT(4, "--fresh"), 2, "1 committed rows stay", "--force");
    assert_loaded("4\n");
    assert_exit(RUN_NIGHT(4, "--fresh", "--force"), 0);
    assert_loaded("4\n4\n44\n");
    assert_exit_saying(RUN_NIGHT(4), 0, "already completed");
    remove_tree("in-4.csv");
    assert_exit_saying(RUN_NIGHT(4), 0, "already completed");
}

TEST(a_file_that_the_job_wrote_itself_is_no_changed_input)
{
    flow_job_write_steps(
        DATED, "{name: a, reader: {type: lines, path: 'in-${day:%-d}.csv'}, writer: {type: lines, "
               "path: mid.txt}},"
               "{name: b, reader: {type: lines, path: mid.txt}, writer: {type: discard}},"
               "{name: c, reader: {type: lines, path: 'm*.txt'}, writer: {type: discard}}");
    deliver(4);
    deliver(5);
    assert_exit(RUN_NIGHT(4), 0);
    assert_exit(RUN_NIGHT(5), 0);
    assert_exit_saying(RUN_NIGHT(4), 0, "already completed");
}

TEST(once_can_be_set_either_way)
{
    flow_job_write_steps(DATED "once: no,", "{name: a, DO}");
    assert_exit(RUN_NIGHT(4), 0);
    assert_exit(RUN_NIGHT(4), 0);
    assert_ran("a a ");
    flow_job_write_steps("once: yes,", "{name: a, DO}");
    assert_exit(RUN_J(), 0);
    assert_exit_saying(RUN_J(), 0, "already completed");
    assert_ran("a ");
    assert_exit(RUN_J("--fresh"), 0);
    assert_ran("a ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_week_that_monday_blocked_is_done_in_order),
        SCRATCH_TEST(a_night_that_starts_while_the_last_still_runs_is_done_after_it),
        SCRATCH_TEST(a_day_that_is_repaired_by_hand_unblocks_the_others),
        SCRATCH_TEST(a_day_that_was_begun_by_hand_blocks_the_nights_once_one_has_tried_it),
        SCRATCH_TEST(an_older_day_is_checked_with_its_own_values_before_it_runs),
        SCRATCH_TEST(a_completed_day_is_not_run_again_unless_that_is_forced),
        SCRATCH_TEST(a_file_that_the_job_wrote_itself_is_no_changed_input),
        SCRATCH_TEST(once_can_be_set_either_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
