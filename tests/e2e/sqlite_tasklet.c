/* The sql tasklet, and the example that uses it. */
#include "support/sqlite_file.h"
#include "support/support.h"

#define DB "shop.db"

static void write_job(const char *sql)
{
    write_text("jobs.yaml", text_format("jobs:\n  work:\n    params: {name: {default: x}}\n"
                                        "    steps:\n      - name: script\n        tasklet:\n"
                                        "          type: sql\n          database: " DB "\n"
                                        "          sql: |\n            %s\n",
                                        sql));
}

static outcome run_script(const char *sql)
{
    write_job(sql);
    return RUN("jobs.yaml", "work");
}

TEST(a_parameter_stays_a_value)
{
    const char *const name = "'); DROP TABLE t; -- $(x)\n\"";
    write_job("CREATE TABLE t (s); INSERT INTO t VALUES (:name), (':name')");
    assert_exit(RUN("jobs.yaml", "work", text_format("name=%s", name)), 0);
    assert_rows(DB, "SELECT * FROM t; SELECT name FROM sqlite_master",
                text_format("%s\n:name\nt\n", name));
}

TEST(a_script_that_fails_is_undone_despite_its_own_commit)
{
    sqlite_file_run(DB, "CREATE TABLE t (n)");
    assert_exit_saying(run_script("BEGIN; INSERT INTO t VALUES (1); COMMIT;\n"
                                  "            INSERT INTO later VALUES (2)"),
                       1, "no such table: later", "line 2");
    assert_rows(DB, "SELECT * FROM t; CREATE TABLE later (n)", "");
    assert_exit(RUN("jobs.yaml", "work"), 0);
    assert_rows(DB, "SELECT * FROM t; SELECT * FROM later", "1\n2\n");
}

TEST(triggers_and_savepoints_work_in_a_script)
{
    assert_exit(run_script("CREATE TABLE t (n); CREATE TRIGGER g AFTER INSERT ON t BEGIN "
                           "UPDATE t SET n = n + 1; END; INSERT INTO t VALUES (1); SAVEPOINT s;"
                           "DELETE FROM t; ROLLBACK TO s"),
                0);
    assert_rows(DB, "SELECT * FROM t", "2\n");
}

TEST(what_cannot_be_in_a_transaction_must_come_first)
{
    assert_exit_saying(run_script("CREATE TABLE t (n); VACUUM"), 2, "inside a transaction");
    assert_exit_saying(run_script("CREATE TABLE t (n); ROLLBACK"), 2, "ROLLBACK");
    assert_exit_saying(run_script("CREAT TABLE t (n)"), 2, "syntax error");
    assert_exit_saying(run_script("SELECT :nmae"), 2, ":nmae is not a parameter");
    assert_false(file_exists(DB));
    assert_exit(run_script("PRAGMA main.journal_mode = WAL; VACUUM; CREATE TABLE t (n)"), 0);
    assert_rows(DB, "PRAGMA journal_mode", "wal\n");
}

TEST(a_final_single_row_gives_the_results)
{
    assert_exit(run_script("SELECT 'early' AS first; SELECT 6 * 7 AS answer, 0.1 + 0.2 AS sum"), 0);
    const char *const status = RUN("status", "jobs.yaml", "work", "--json").out;
    assert_contains(status, "\"answer\"");
    assert_contains(status, "0.30000000000000004");
    assert_int_equal(text_count(status, "early"), 0);
}

TEST(a_stop_interrupts_a_statement)
{
    sqlite_file_run(DB, "CREATE TABLE t (n)");
    write_job("INSERT INTO t VALUES (1); WITH n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
              "SELECT count(*) FROM n");
    process *const running = START("jobs.yaml", "work");
    WAIT_UNTIL(file_exists(DB "-journal"));
    assert_int_equal(process_kill(running, SIGTERM).signal, SIGTERM);
    assert_status("jobs.yaml", "work", "STOPPED");
    assert_rows(DB, "SELECT * FROM t", "");
}

TEST(the_totals_example_sums_its_sales)
{
    copy_file(project_path("examples/totals.yaml"), "totals.yaml");
    copy_file(project_path("examples/data/sales.csv"), "data/sales.csv");
    for (int run = 0; run < 2; run++) {
        assert_exit(RUN("totals.yaml", "totals"), 0);
        assert_file_text("out/totals.csv",
                         "region,sales,total\neast,1,30.0\nnorth,3,24.25\nsouth,2,18.5\n");
    }
}

TEST(a_script_may_detach_what_it_has_attached)
{
    sqlite_file_run("other.db", "CREATE TABLE t (n); INSERT INTO t VALUES (7)");
    assert_exit(run_script("ATTACH 'other.db' AS o; CREATE TABLE t AS SELECT * FROM o.t; DETACH o"),
                0);
    assert_rows(DB, "SELECT * FROM t", "7\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_parameter_stays_a_value),
        SCRATCH_TEST(a_script_that_fails_is_undone_despite_its_own_commit),
        SCRATCH_TEST(triggers_and_savepoints_work_in_a_script),
        SCRATCH_TEST(what_cannot_be_in_a_transaction_must_come_first),
        SCRATCH_TEST(a_final_single_row_gives_the_results),
        SCRATCH_TEST(a_stop_interrupts_a_statement),
        SCRATCH_TEST(the_totals_example_sums_its_sales),
        SCRATCH_TEST(a_script_may_detach_what_it_has_attached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
