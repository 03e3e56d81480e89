/* A database step with `expect` or a trailer shows no row early, and resumes from its checkpoints.
 */
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>
#include <unistd.h>

#define DB "shop.db"
#define INSERT "writer: {type: sqlite, database: " DB ", table: t}"
#define REPLACE "writer: {type: sqlite, database: " DB ", table: t, mode: replace}"
#define SKIP "skip: {limit: 2, rejects: rejects.jsonl}, "
/* It notes what it is given, and fails on the record that a file is named after. */
#define WITNESS                                                                                    \
    "processors: [{type: command, shell: 'read -r r; test ! -e \"stop-$(echo \"$r\" | tr -dc "     \
    "0-9)\" && echo \"$r\" | tee -a seen'}], "

static void write_job(const char *reader, const char *rest)
{
    write_text(
        "jobs.yaml",
        text_format("jobs: {load: {steps: [{name: s, threads: 1, chunk: 1, checkpoint: chunk,"
                    " reader: {type: csv, path: in.csv, columns: {id: int}, %s}, %s}]}}",
                    reader, rest));
}

static outcome load(const char *csv)
{
    write_text("in.csv", csv);
    return RUN("jobs.yaml", "load");
}

static void create_table(void)
{
    sqlite_file_run(DB, "CREATE TABLE t (id INT UNIQUE); INSERT INTO t VALUES (9)");
}

static void assert_ids(const char *expected)
{
    assert_rows(DB, "SELECT id FROM t ORDER BY rowid", expected);
}

static void assert_resumes_without_repeating(const char *reader, const char *rest, const char *csv,
                                             const char *ids)
{
    create_table();
    write_job(reader, text_format(WITNESS "%s", rest));
    write_text("stop-3", "");
    assert_exit(load(csv), 1);
    assert_ids("9\n");
    MUST(unlink("stop-3") == 0);
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_ids(ids);
    assert_file_text("seen", "{\"id\":1}\n{\"id\":2}\n{\"id\":3}\n");
    assert_counters("jobs.yaml", "load", "COMPLETED read=3 filtered=0 skipped=0 written=3");
}

TEST(an_expectation_holds_rows_back_over_a_resume)
{
    assert_resumes_without_repeating("", "expect: {min_read: 1}, " INSERT, "id\n1\n2\n3\n",
                                     "9\n1\n2\n3\n");
}

TEST(a_trailer_holds_rows_back_over_a_resume)
{
    assert_resumes_without_repeating("trailer: {prefix: T}", INSERT, "id\n1\n2\n3\nT,3\n",
                                     "9\n1\n2\n3\n");
}

TEST(a_table_that_is_replaced_resumes_too)
{
    assert_resumes_without_repeating("", "expect: {max_read: 3}, " REPLACE, "id\n1\n2\n3\n",
                                     "1\n2\n3\n");
}

TEST(a_corrected_feed_replaces_what_was_staged)
{
    create_table();
    write_job("trailer: {prefix: T}", INSERT);
    assert_exit_saying(load("id\n1\n2\nT,3\n"), 1, "trailer");
    assert_ids("9\n");
    assert_exit_saying(load("id\n4\n9\n6\nT,3\n"), 1, "in.csv:3", "UNIQUE");
    assert_ids("9\n");
    assert_exit(load("id\n4\n5\n6\nT,3\n"), 0);
    assert_ids("9\n4\n5\n6\n");
}

TEST(rows_that_the_table_refuses_do_not_count_as_written)
{
    create_table();
    write_job("", SKIP "expect: {min_written: 3}, " INSERT);
    assert_exit_saying(load("id\n1\n9\nx\n2\n"), 1, "2 records were written");
    assert_ids("9\n");
    write_job("", SKIP "expect: {max_written: 2}, " INSERT);
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_ids("9\n1\n2\n");
    assert_string_equal(run_shell("grep -o '\"line\":[0-9]*' rejects.jsonl").out,
                        "\"line\":3\n\"line\":4\n");
}

TEST(a_failure_while_staging_publishes_the_rejects)
{
    write_job("", SKIP "expect: {min_read: 1}, " INSERT);
    for (int run = 0; run < 2; run++) {
        assert_exit_saying(load("id\nx\n1\ny\n2\nz\n3\n"), 1, "in.csv:6", "skip.limit");
        assert_string_equal(run_shell("grep -o '\"raw\":.*' rejects.jsonl").out,
                            "\"raw\":\"x\"}\n\"raw\":\"y\"}\n\"raw\":\"z\"}\n");
    }
    assert_exit(load("id\nx\n1\ny\n2\n7\n3\n"), 0);
    assert_ids("1\n2\n7\n3\n");
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), 2);
}

TEST(removing_an_expectation_loads_what_was_staged)
{
    write_job("", "expect: {min_read: 4}, " INSERT);
    assert_exit(load("id\n1\n2\n"), 1);
    write_job("", INSERT);
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_ids("1\n2\n");
}

TEST(adding_an_expectation_does_not_add_committed_rows_again)
{
    write_job("", INSERT);
    assert_exit(load("id\n1\nx\n"), 1);
    write_job("", "expect: {min_read: 2}, " INSERT);
    assert_exit_saying(load("id\n7\n2\n"), 2, "1 rows");
    assert_exit(load("id\n1\n2\n"), 0);
    assert_ids("1\n2\n");
}

TEST(staged_rows_are_given_up_without_force_and_leave_no_file)
{
    create_table();
    write_job("", "expect: {min_read: 4}, " INSERT);
    assert_exit(load("id\n1\n2\n"), 1);
    assert_exit_saying(RUN("jobs.yaml", "load", "--fresh"), 1, "min_read");
    assert_null(strstr(assert_exit(RUN("abandon", "jobs.yaml", "load"), 0).err, "rows stay"));
    assert_ids("9\n");
    assert_only_files(LIST("jobs.yaml", "in.csv", DB));
}

TEST(another_program_may_write_to_the_database_while_rows_are_staged)
{
    create_table();
    write_job("", "expect: {min_read: 1}, " INSERT);
    write_text("in.csv", "id\n1\n2\n3\n");
    const fault late = {FAULT_PAUSE, .at = 3, .call = "sync", .path = "*/work-*/*"};
    process *const paused = fault_start_paused(late, LIST("jobs.yaml", "load"));
    sqlite_file_run(DB, "INSERT INTO t VALUES (8)");
    process_signal(paused, SIGCONT);
    assert_exit(process_wait(paused), 0);
    assert_ids("9\n8\n1\n2\n3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_expectation_holds_rows_back_over_a_resume),
        SCRATCH_TEST(a_trailer_holds_rows_back_over_a_resume),
        SCRATCH_TEST(a_table_that_is_replaced_resumes_too),
        SCRATCH_TEST(a_corrected_feed_replaces_what_was_staged),
        SCRATCH_TEST(rows_that_the_table_refuses_do_not_count_as_written),
        SCRATCH_TEST(a_failure_while_staging_publishes_the_rejects),
        SCRATCH_TEST(removing_an_expectation_loads_what_was_staged),
        SCRATCH_TEST(adding_an_expectation_does_not_add_committed_rows_again),
        SCRATCH_TEST(staged_rows_are_given_up_without_force_and_leave_no_file),
        SCRATCH_TEST(another_program_may_write_to_the_database_while_rows_are_staged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
