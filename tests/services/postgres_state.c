/* Jobs whose state is on PostgreSQL, through the real program. */
#include "base/clock.h"
#include "support/fault.h"
#include "support/postgres_server.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>

static const launch short_lease = {.environment = LIST("BATCHRUN_LEASE=1s")};

static postgres_server *keep_state_on_server(const char *job_file)
{
    postgres_server *const server = postgres_server_start();
    append_text(job_file, text_format("\nstate: %s\n", postgres_server_url(server)));
    return server;
}

static const char *latest_status(const char *job)
{
    return report_text(report_status("test.yaml", job), "status");
}

static void assert_tidy(void)
{
    assert_string_equal(run_shell("find . -path './.batchrun/*' -o -name '.batchrun-*'").out, "");
}

/* A server notices a death a moment later, and may still be making the last commit. */
static bool has_completed(const char *job)
{
    const char *status = "";
    WAIT_UNTIL(strcmp(status = latest_status(job), "STARTED") != 0);
    return !strcmp(status, "COMPLETED");
}

/* Two runs are killed midway for certain. Each of the rest is killed a little later than the last,
 * at random, until one gets to the end. */
static void kill_until_done(const char *job, const char *const *more)
{
    const char *const *const arguments = list_join(LIST("test.yaml", job), more);
    for (unsigned kills = 0; kills < 2; kills++) {
        const int64_t before = report_records_read("test.yaml", job);
        const fault midway = {FAULT_KILL, .at = 150 + kills, .call = "send"};
        assert_int_equal(run_batchrun(fault_launch(midway), arguments).signal, SIGKILL);
        assert_false(has_completed(job));
        assert_true(report_records_read("test.yaml", job) > before);
    }
    random_source dice = {9};
    for (size_t kills = 0; !has_completed(job); kills++) {
        process *const running = start_batchrun((launch){0}, arguments);
        clock_sleep((int64_t)random_below(&dice, 30 + 6 * kills) * MILLISECOND);
        assert_string_equal(process_kill(running, SIGKILL).err, "");
    }
    assert_tidy();
}

TEST(a_word_sort_killed_at_random_gives_the_undisturbed_result)
{
    jobs_copy_test_file();
    prose_write("in.txt", (prose_shape){1, 3 * MIB, 20000, .unicode = false});
    assert_exit(RUN("test.yaml", "sort", "output=expected", "--state=local/state.db"), 0);
    keep_state_on_server("test.yaml");
    kill_until_done("sort", LIST("chunk=200"));
    assert_same_files("out.txt", "expected");
}

TEST(a_compressed_output_killed_at_random_gives_the_undisturbed_result)
{
    jobs_copy_test_file();
    prose_write("in.txt", (prose_shape){2, 5 * MIB, 20000, .unicode = false});
    assert_exit(RUN("test.yaml", "copy", "output=expected.gz", "--state=local/state.db"), 0);
    keep_state_on_server("test.yaml");
    kill_until_done("copy", LIST("chunk=200", "output=out.gz"));
    assert_same_files("out.gz", "expected.gz");
}

TEST(a_csv_load_killed_at_random_has_each_row_once)
{
    write_text("test.yaml", "jobs: {load: {steps: [{name: import, chunk: 200, checkpoint: chunk,"
                            " reader: {type: csv, path: in.csv, columns: {n: int}},"
                            " writer: {type: sqlite, database: out.db, table: t}}]}}");
    assert_exit(run_shell("(echo n; seq 30000) >in.csv"), 0);
    sqlite_file_run("out.db", "CREATE TABLE t (n INT)");
    keep_state_on_server("test.yaml");
    kill_until_done("load", NULL);
    assert_rows("out.db", "SELECT count(*), count(DISTINCT n), sum(n) FROM t",
                "30000|30000|450015000\n");
}

/* It is paused a little way into its input. */
static process *start_and_pause_copy(launch how)
{
    assert_exit(run_shell("seq 20000 >in.txt"), 0);
    const launch pausing = fault_launch((fault){FAULT_PAUSE, .at = 20, .call = "sync"});
    how.environment = list_join(pausing.environment, how.environment);
    process *const running = START_WITH(how, "test.yaml", "copy", "chunk=10");
    WAIT_UNTIL(process_is_paused(running));
    assert_true(report_records_read("test.yaml", "copy") > 0);
    assert_false(file_exists("out.txt"));
    return running;
}

TEST(a_run_outlasts_a_restart_of_the_server)
{
    jobs_copy_test_file();
    postgres_server *const server = keep_state_on_server("test.yaml");
    process *const running = start_and_pause_copy((launch){0});
    postgres_server_halt(server);
    process_signal(running, SIGCONT);
    assert_false(process_ends_within(running, 300 * MILLISECOND));
    process_signal(running, SIGSTOP);
    WAIT_UNTIL(process_is_paused(running));
    postgres_server_restart(server);
    assert_exit_saying(RUN("test.yaml", "copy"), 3, "already running");
    process_signal(running, SIGCONT);
    assert_string_equal(assert_exit(process_wait(running), 0).err, "");
    assert_same_files("out.txt", "in.txt");
    assert_int_equal(json_array_size(report_history("test.yaml", "copy")), 1);
}

static void await_lease_end(void)
{
    WAIT_UNTIL(!strcmp(latest_status("copy"), "FAILED"));
}

TEST(a_run_that_is_continued_while_its_successor_works_spoils_nothing)
{
    jobs_copy_test_file();
    keep_state_on_server("test.yaml");
    process *const old = start_and_pause_copy(short_lease);
    await_lease_end();
    const int64_t before = report_records_read("test.yaml", "copy");
    process *const successor = START("test.yaml", "copy", "chunk=10");
    WAIT_UNTIL(report_records_read("test.yaml", "copy") > before);
    process_signal(old, SIGCONT);
    assert_exit_saying(process_wait(old), 1, "no longer holds", "BATCHRUN_LEASE");
    assert_string_equal(assert_exit(process_wait(successor), 0).err, "");
    assert_same_files("out.txt", "in.txt");
    assert_tidy();
}

/* It is paused within a chunk, which then has a line that its successor never writes. */
TEST(a_run_that_is_continued_after_its_successor_has_published_changes_nothing)
{
    write_text("test.yaml",
               "jobs: {copy: {steps: [{name: copy, chunk: 10, threads: 1, checkpoint: chunk,"
               " reader: {type: lines, path: in.txt}, writer: {type: lines, path: out.txt},"
               " processors: [{type: command, shell: 'lines=$(cat); echo \"$lines\";"
               " if [ $(echo $lines | cut -c 1-3) = 501 -a -e pause ]; then rm pause;"
               " kill -STOP $PPID; echo stale; fi'}]}]}}");
    assert_exit(run_shell("seq 1000 >in.txt"), 0);
    keep_state_on_server("test.yaml");
    write_text("pause", "");
    process *const old = START_WITH(short_lease, "test.yaml", "copy");
    WAIT_UNTIL(process_is_paused(old));
    await_lease_end();
    assert_string_equal(assert_exit(RUN("test.yaml", "copy"), 0).err, "");
    process_signal(old, SIGCONT);
    assert_exit_saying(process_wait(old), 1, "no longer holds");
    assert_same_files("out.txt", "in.txt");
    assert_tidy();
}

/* It is paused with rows in an open transaction, for whose lock its successor has to wait. */
TEST(a_run_that_was_replaced_adds_no_row_to_a_sqlite_file)
{
    write_text("test.yaml", "jobs: {copy: {steps: [{name: import, chunk: 200, checkpoint: chunk,"
                            " reader: {type: csv, path: in.csv, columns: {n: int}},"
                            " writer: {type: sqlite, database: out.db, table: t}}]}}");
    assert_exit(run_shell("(echo n; seq 2000) >in.csv"), 0);
    sqlite_file_run("out.db", "CREATE TABLE t (n INT)");
    keep_state_on_server("test.yaml");
    launch how = fault_launch((fault){FAULT_PAUSE, 1, "write", "*/out.db-journal", .brief = false});
    how.environment = list_join(how.environment, short_lease.environment);
    process *const old = START_WITH(how, "test.yaml", "copy");
    WAIT_UNTIL(process_is_paused(old));
    await_lease_end();
    process *const successor = START("test.yaml", "copy");
    WAIT_UNTIL(json_array_size(report_history("test.yaml", "copy")) == 2);
    process_signal(old, SIGCONT);
    assert_exit_saying(process_wait(old), 1, "no longer holds");
    assert_exit(process_wait(successor), 0);
    assert_rows("out.db", "SELECT count(*), count(DISTINCT n) FROM t", "2000|2000\n");
}

static void assert_refused(const char *url, const char *cause)
{
    const outcome ended =
        assert_exit_saying(RUN("test.yaml", "copy", "--state", url), 1, cause, "hint:");
    assert_null(strstr(ended.err, "sesame"));
    assert_false(file_exists("out.txt"));
}

TEST(a_database_that_cannot_be_used_is_explained_without_the_password)
{
    jobs_copy_test_file();
    write_text("in.txt", "a\n");
    postgres_server *const server = postgres_server_start();
    const char *const guest = postgres_server_url_as(server, "guest", "sesame");
    postgres_server_run(server, "CREATE USER guest PASSWORD 'sesame'");
    assert_refused(postgres_server_url_as(server, "tester", "shut-sesame"),
                   "wrong user or password");
    assert_refused(guest, "missing privilege");
    postgres_server_run(server, "CREATE SCHEMA batchrun AUTHORIZATION guest");
    assert_exit(RUN("test.yaml", "copy", "output=other", "--state", guest), 0);
    postgres_server_run(server, "ALTER SCHEMA batchrun OWNER TO tester");
    assert_refused(guest, "missing privilege");
    assert_exit_saying(RUN_WITH((launch){.environment = LIST("BATCHRUN_LEASE=soon")}, "test.yaml",
                                "copy", "--state", guest),
                       2, "BATCHRUN_LEASE");
    postgres_server_halt(server);
    assert_refused(postgres_server_url(server), "unreachable");
}

TEST(only_a_state_on_postgresql_loads_libpq)
{
    write_text("test.yaml", "jobs: {look: {steps: [{name: look, tasklet: {type: command,"
                            " shell: 'cat /proc/$PPID/maps >maps'}}]}}");
    assert_exit(RUN("test.yaml", "look"), 0);
    assert_contains(read_text("maps"), "batchrun");
    assert_null(strstr(read_text("maps"), "libpq"));
    keep_state_on_server("test.yaml");
    assert_exit(RUN("test.yaml", "look"), 0);
    assert_contains(read_text("maps"), "libpq");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_word_sort_killed_at_random_gives_the_undisturbed_result),
        SCRATCH_TEST(a_compressed_output_killed_at_random_gives_the_undisturbed_result),
        SCRATCH_TEST(a_csv_load_killed_at_random_has_each_row_once),
        SCRATCH_TEST(a_run_outlasts_a_restart_of_the_server),
        SCRATCH_TEST(a_run_that_is_continued_while_its_successor_works_spoils_nothing),
        SCRATCH_TEST(a_run_that_is_continued_after_its_successor_has_published_changes_nothing),
        SCRATCH_TEST(a_run_that_was_replaced_adds_no_row_to_a_sqlite_file),
        SCRATCH_TEST(a_database_that_cannot_be_used_is_explained_without_the_password),
        SCRATCH_TEST(only_a_state_on_postgresql_loads_libpq),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
