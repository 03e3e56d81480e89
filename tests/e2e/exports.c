/* Incremental exports: each row comes once, and no export replaces another. */
#include "support/sqlite_file.h"
#include "support/support.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define DAILY "writer: {type: csv, path: '${day}.csv'}"
#define SHIP "}, {name: ship, tasklet: {type: command, shell: test -e up}"
#define DAY(number, ...) RUN("e.yaml", "x", "day=2027-01-0" #number, ##__VA_ARGS__)

static void write_job(const char *settings, const char *step, const char *rest)
{
    write_text(
        "e.yaml",
        text_format("jobs: {x: {params: {day: {type: date, default: today}}, %s steps: [{name: %s,"
                    " reader: {type: sqlite, database: a.db, table: t, key: id,"
                    " incremental: true}, %s}]}}\n",
                    settings, step, rest));
}

static void begin(const char *settings, const char *rest)
{
    sqlite_file_run("a.db",
                    "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)");
    write_job(settings, "s", rest);
}

static void add_row(void)
{
    sqlite_file_run("a.db", "INSERT INTO t DEFAULT VALUES");
}

TEST(fresh_repeats_the_last_export_and_spares_an_older_one)
{
    begin("", DAILY ", partition: {by: keys, count: 2}");
    assert_exit(DAY(1), 0);
    assert_exit(DAY(1, "--fresh"), 0);
    assert_file_text("2027-01-01.csv", "id\n1\n2\n");
    add_row();
    assert_exit(DAY(2), 0);
    add_row();
    assert_exit(DAY(2, "--fresh"), 0);
    assert_file_text("2027-01-02.csv", "id\n3\n4\n");
    assert_exit_saying(DAY(1, "--fresh"), 1, "2027-01-01.csv exists");
    assert_file_text("2027-01-01.csv", "id\n1\n2\n");
}

TEST(fresh_keeps_a_file_whose_rows_have_left_the_source)
{
    begin("", DAILY);
    assert_exit(DAY(1), 0);
    sqlite_file_run("a.db", "DELETE FROM t");
    assert_exit_saying(DAY(1, "--fresh"), 1, "from 2 rows", "only 0");
    assert_file_text("2027-01-01.csv", "id\n1\n2\n");
}

TEST(a_second_run_of_a_day_waits_until_the_file_has_been_moved)
{
    begin("once: false,", DAILY);
    assert_exit(DAY(1), 0);
    add_row();
    assert_exit_saying(DAY(1), 1, "2027-01-01.csv exists", "move that file away");
    assert_int_equal(rename("2027-01-01.csv", "first.csv"), 0);
    assert_exit(DAY(1), 0);
    assert_file_text("first.csv", "id\n1\n2\n");
    assert_file_text("2027-01-01.csv", "id\n3\n");
}

TEST(a_refused_export_keeps_no_other_waiting)
{
    begin("", "writer: {type: csv, path: '${day:%Y-%m}.csv'}");
    assert_exit(DAY(1), 0);
    add_row();
    assert_exit_saying(DAY(2), 1, "2027-01.csv exists");
    assert_exit(RUN("e.yaml", "x", "day=2027-02-01"), 0);
    assert_file_text("2027-01.csv", "id\n1\n2\n");
    assert_file_text("2027-02.csv", "id\n3\n");
}

TEST(the_numbered_files_of_another_export_are_not_removed)
{
    begin("", "writer: {type: csv, path: '${day:%Y}.csv', roll: 1}");
    assert_exit(DAY(1), 0);
    remove_tree("2027-00001.csv");
    add_row();
    assert_exit_saying(DAY(2), 1, "2027-00002.csv exists");
    assert_file_text("2027-00002.csv", "id\n2\n");
    remove_tree("2027-00002.csv");
    assert_exit(DAY(2), 0);
    assert_file_text("2027-00001.csv", "id\n3\n");
}

TEST(a_table_that_is_replaced_needs_more_than_a_date_in_its_name)
{
    write_job("", "s",
              "writer: {type: sqlite, database: b.db, table: 't${day:%Y}', mode: replace}");
    assert_exit_saying(DAY(1), 2, "each export would replace the last");
}

TEST(an_unfinished_instance_keeps_the_mark_until_it_completes)
{
    begin("", DAILY SHIP);
    assert_exit(DAY(1), 1);
    assert_exit_saying(DAY(1, "--fresh"), 1, "x/ship");
    write_text("up", "");
    add_row();
    assert_exit_saying(DAY(2), 1, "same mark", "abandon e.yaml x day=2027-01-01");
    assert_exit(DAY(1), 0);
    add_row();
    assert_exit(DAY(3), 0);
    assert_exit(DAY(2), 0);
    assert_file_text("2027-01-01.csv", "id\n1\n2\n");
    assert_file_text("2027-01-03.csv", "id\n3\n4\n");
    assert_file_text("2027-01-02.csv", "id\n");
}

TEST(the_rows_of_an_abandoned_instance_come_again)
{
    begin("", DAILY SHIP);
    assert_exit(DAY(1), 1);
    assert_exit(RUN("abandon", "e.yaml", "x", "day=2027-01-01"), 0);
    write_text("up", "");
    assert_exit(DAY(2), 0);
    assert_file_text("2027-01-02.csv", "id\n1\n2\n");
}

TEST(a_mark_moves_with_its_folder_and_a_renamed_step_is_told_of_it)
{
    begin("", DAILY);
    assert_null(strstr(assert_exit(DAY(1), 0).err, "no mark"));
    add_row();
    write_job("", "renamed", DAILY);
    assert_exit_saying(DAY(2), 0, "there is no mark", "the step \"s\"");
    add_row();
    assert_int_equal(mkdir("moved", 0777), 0);
    for (const char *const *name = LIST("e.yaml", "a.db", ".batchrun"); *name; name++)
        assert_int_equal(rename(*name, text_format("moved/%s", *name)), 0);
    assert_exit(RUN("moved/e.yaml", "x", "day=2027-01-03"), 0);
    assert_file_text("moved/2027-01-03.csv", "id\n4\n");
}

TEST(a_run_that_is_killed_while_it_repeats_an_export_goes_on_from_the_same_mark)
{
    begin("",
          DAILY "}, {name: die, tasklet: {type: command, shell: '! test -e fatal || sleep 600'}");
    assert_exit(DAY(1), 0);
    add_row();
    write_text("fatal", "");
    process *const again = START("e.yaml", "x", "day=2027-01-01", "--fresh");
    WAIT_UNTIL(strstr(read_text("2027-01-01.csv"), "3"));
    process_kill(again, SIGKILL);
    remove_tree("fatal");
    remove_tree("2027-01-01.csv");
    assert_exit(DAY(1, "--fresh"), 0);
    assert_file_text("2027-01-01.csv", "id\n1\n2\n3\n");
}

TEST(no_kill_makes_an_export_refuse_its_own_file)
{
    begin("", "writer: {type: csv, path: '${day}.csv', roll: 1}");
    crash_at_some_calls((crash_job){LIST("e.yaml", "x", "day=2027-01-01"),
                                    LIST("2027-01-01-00001.csv", "2027-01-01-00002.csv")},
                        FAULT_KILL, "rename", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_run_that_is_killed_while_it_repeats_an_export_goes_on_from_the_same_mark),
        SCRATCH_TEST(no_kill_makes_an_export_refuse_its_own_file),
        SCRATCH_TEST(fresh_repeats_the_last_export_and_spares_an_older_one),
        SCRATCH_TEST(fresh_keeps_a_file_whose_rows_have_left_the_source),
        SCRATCH_TEST(a_second_run_of_a_day_waits_until_the_file_has_been_moved),
        SCRATCH_TEST(a_refused_export_keeps_no_other_waiting),
        SCRATCH_TEST(the_numbered_files_of_another_export_are_not_removed),
        SCRATCH_TEST(a_table_that_is_replaced_needs_more_than_a_date_in_its_name),
        SCRATCH_TEST(an_unfinished_instance_keeps_the_mark_until_it_completes),
        SCRATCH_TEST(the_rows_of_an_abandoned_instance_come_again),
        SCRATCH_TEST(a_mark_moves_with_its_folder_and_a_renamed_step_is_told_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
