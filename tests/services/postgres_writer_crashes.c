/* The postgres writer is exactly-once, whatever happens to it or to its server. */
#include "base/clock.h"
#include "support/fault.h"
#include "support/postgres_job.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#define ROWS "6000"
#define RETRYING "retry: {attempts: 1000, delay: 50ms, max_delay: 500ms}"

/* Every 50th row is bad. The table has no key unless it is asked for, so repeats would show. */
static void set_up_load(const postgres_server *server, const char *key, const char *writer,
                        const char *more)
{
    postgres_server_run(server, text_format("DROP TABLE IF EXISTS t; CREATE TABLE t (n int %s "
                                            "CHECK (n %% 50 <> 0))",
                                            key));
    assert_exit(run_shell("rm -rf .batchrun; (echo n; seq " ROWS ") >in.csv"), 0);
    postgres_job_write("",
                       "reader: {type: csv, path: in.csv}, writer: {" POSTGRES "%s}, chunk: 40, "
                       "checkpoint: chunk, skip: {limit: 1000, rejects: rejects.jsonl}, %s",
                       writer, more);
}

static void assert_loaded_once(const postgres_server *server)
{
    assert_postgres_rows(server,
                         "SELECT count(*), count(DISTINCT n) FROM t; TABLE batchrun_positions;"
                         "SELECT 1 FROM pg_tables WHERE tablename ~ 'staging'",
                         "5880|5880\n");
    assert_counters("job.yaml", "step", "COMPLETED read=6000 filtered=0 skipped=120 written=5880");
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), 120);
}

TEST(kills_at_random_instants_change_nothing_in_any_mode)
{
    const postgres_server *const server = postgres_job_begin();
    unsigned seed = 9;
    for (const char *const *writer =
             LIST("table: t", "table: t, mode: upsert, key: n", "table: t, mode: replace",
                  "sql: 'insert into t values (:n)'");
         *writer; writer++) {
        set_up_load(server, strstr(*writer, "upsert") ? "PRIMARY KEY" : "", *writer, "threads: 2");
        /* These land however fast the machine is. */
        for (unsigned at = 60; at < 63; at++) {
            const launch midway = fault_launch((fault){FAULT_KILL, at, .call = "send"});
            assert_int_equal(RUN_WITH(midway, "job.yaml", "step").signal, SIGKILL);
        }
        for (int64_t kills = 0; !report_has_status(report_status("job.yaml", "step"), "COMPLETED");
             kills++) {
            process *const running = START("job.yaml", "step");
            if (process_ends_within(running, rand_r(&seed) % (40 + 4 * kills) * MILLISECOND))
                assert_exit(process_wait(running), 0);
            else
                process_kill(running, SIGKILL);
        }

        assert_loaded_once(server);
    }
}

/* At row 3001, or at the commit that follows it, the server waits until the test lets it go on. */
static void add_gate(const postgres_server *server, bool at_commit)
{
    postgres_server_run(
        server,
        text_format("DROP TABLE IF EXISTS gate; CREATE TABLE gate (); CREATE OR REPLACE FUNCTION "
                    "halt() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF EXISTS (SELECT FROM t "
                    "WHERE n = 3001) THEN "
                    "WHILE NOT EXISTS (TABLE gate) LOOP PERFORM pg_sleep(0.01); END LOOP; END IF; "
                    "RETURN NULL; END'; %s",
                    at_commit
                        ? "CREATE TABLE batchrun_positions (id text PRIMARY KEY, owner bigint, "
                          "digest text NOT "
                          "NULL DEFAULT '', position bytea, staging int NOT NULL DEFAULT 0);"
                          "CREATE FUNCTION defer() RETURNS trigger LANGUAGE plpgsql AS "
                          "'BEGIN SET CONSTRAINTS halt DEFERRED; RETURN NEW; END';"
                          "CREATE TRIGGER defer BEFORE UPDATE ON batchrun_positions FOR EACH "
                          "ROW EXECUTE FUNCTION defer();"
                          "CREATE CONSTRAINT TRIGGER halt AFTER UPDATE ON batchrun_positions "
                          "DEFERRABLE FOR EACH ROW EXECUTE FUNCTION halt()"
                        : "CREATE TRIGGER halt AFTER INSERT ON t EXECUTE FUNCTION halt()"));
}

#define WAITING "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
#define OPEN_GATE "INSERT INTO gate DEFAULT VALUES"

static process *start_until_gate(const postgres_server *server, launch how, const char *state)
{
    process *const running = START_WITH(how, "job.yaml", "step", "--state", state);
    WAIT_UNTIL(*postgres_server_run(server, "SELECT 1 " WAITING));
    return running;
}

#define STATE ".batchrun/state.db"

static void restart_and_open_gate(postgres_server *server)
{
    postgres_server_restart(server);
    postgres_server_run(server, OPEN_GATE);
}

TEST(a_server_restart_sends_the_step_back_to_its_checkpoint)
{
    postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", RETRYING ", on: {FAILED: end}");
    add_gate(server, false);
    process *running = start_until_gate(server, (launch){0}, STATE);
    restart_and_open_gate(server);
    assert_exit_saying(process_wait(running), 0, "going back to the last checkpoint");
    assert_loaded_once(server);

    set_up_load(server, "", "table: t", "threads: 2");
    add_gate(server, false);
    running = start_until_gate(server, (launch){0}, STATE);
    restart_and_open_gate(server);
    assert_exit_saying(process_wait(running), 1, "the connection was lost", "resume");
    assert_exit(RUN_STEP(), 0);
    assert_loaded_once(server);
}

TEST(partitions_go_back_to_their_checkpoints_too)
{
    postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", RETRYING ", partition: {by: ranges, count: 3}");
    add_gate(server, false);
    process *const running = start_until_gate(server, (launch){0}, STATE);
    restart_and_open_gate(server);
    assert_exit(process_wait(running), 0);
    assert_loaded_once(server);
}

TEST(staged_rows_are_loaded_again_after_a_server_restart)
{
    postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", RETRYING ", expect: {min_read: " ROWS "}");
    add_gate(server, false);
    process *const running = start_until_gate(server, (launch){0}, STATE);
    assert_postgres_rows(server, "SELECT count(*) FROM t", "0\n");
    restart_and_open_gate(server);
    assert_exit(process_wait(running), 0);
    assert_loaded_once(server);
}

TEST(a_step_that_reads_a_pipe_is_not_retried_with_what_is_left_of_it)
{
    postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", "threads: 1");
    postgres_job_write("",
                       "reader: {type: csv, path: '-'}, writer: {" POSTGRES "table: t}, " RETRYING);
    add_gate(server, false);
    process *const running = start_until_gate(server, (launch){.input = "n\n3001\n"}, STATE);
    restart_and_open_gate(server);
    assert_exit_saying(process_wait(running), 1, "the connection was lost");
}

TEST(a_resume_waits_for_the_commit_of_a_killed_run)
{
    const postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", "threads: 2");
    add_gate(server, true);
    process_kill(start_until_gate(server, (launch){0}, STATE), SIGKILL);
    assert_postgres_rows(server, "SELECT query ~ 'COMMIT' " WAITING, "t\n");
    process *const resumed = START("job.yaml", "step");
    /* It waits only two seconds before it ends the old session, and then comes to the gate itself.
     */
    const int64_t too_late = clock_steady() + 2 * SECOND;
    WAIT_UNTIL(*postgres_server_run(server, "SELECT 1 FROM pg_stat_activity WHERE query ~ "
                                            "'pg_try_advisory' AND pid <> pg_backend_pid()") ||
               clock_steady() > too_late);
    postgres_server_run(server, OPEN_GATE);
    assert_exit(process_wait(resumed), 0);
    assert_loaded_once(server);
}

/* A standby that does not exist holds the reply back, after the commit has been made. The server
 * is restarted, since its processes would each take up a reloaded setting in their own time. */
TEST(a_commit_whose_reply_is_lost_is_looked_up)
{
    postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", "threads: 2");
    add_gate(server, false);
    postgres_server_run(
        server,
        OPEN_GATE ";"
                  "CREATE OR REPLACE FUNCTION halt() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF "
                  "(SELECT max(n) FROM t) = 3001 + 39 THEN SET LOCAL synchronous_commit = on; END "
                  "IF; RETURN NULL; END';"
                  "ALTER SYSTEM SET synchronous_commit = local;"
                  "ALTER SYSTEM SET synchronous_standby_names = absent");
    postgres_server_restart(server);
    process *const running = START("job.yaml", "step");
    WAIT_UNTIL(*postgres_server_run(server,
                                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                                    "WHERE wait_event = 'SyncRep'"));
    assert_exit(process_wait(running), 0);
    assert_loaded_once(server);
}

/* A copy of the state stands in for a repository that has given the work to another process. */
TEST(a_paused_process_that_was_replaced_commits_nothing)
{
    const postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", "threads: 2");
    postgres_job_write("", "reader: {type: csv, path: in.csv}, writer: {" POSTGRES "table: t}, "
                           "chunk: 40, checkpoint: chunk, skip: {limit: 1000}, " RETRYING);
    add_gate(server, false);
    process *const paused = start_until_gate(server, (launch){0}, "first/state.db");
    process_signal(paused, SIGSTOP);
    WAIT_UNTIL(process_is_paused(paused));
    postgres_server_run(server, OPEN_GATE);
    assert_exit(run_shell("mkdir -p .batchrun && cp first/state.db* .batchrun"), 0);
    assert_exit(RUN_STEP(), 0);
    process_signal(paused, SIGCONT);
    assert_int_not_equal(process_wait(paused).exit_code, 0);
    assert_postgres_rows(server, "SELECT count(*), count(DISTINCT n) FROM t", "5880|5880\n");
}

TEST(a_writer_whose_row_has_another_owner_commits_nothing)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server, "CREATE TABLE t (n int)");
    postgres_job_write("", "reader: {type: csv, path: '-'}, writer: {" POSTGRES "table: t}");
    process *const running = START_WITH(((launch){.open_input = true}), "job.yaml", "step");
    WAIT_UNTIL(
        *postgres_server_run(server, "SELECT 1 FROM pg_tables WHERE tablename ~ 'positions'"));
    postgres_server_run(server, "UPDATE batchrun_positions SET owner = NULL");
    process_send(running, text_slice("n\n1\n"));
    assert_exit_saying(process_wait(running), 1, "another process has taken this step over");
    assert_postgres_rows(server, "TABLE t", "");
}

TEST(a_signal_stops_a_step_that_waits_for_the_server)
{
    const postgres_server *const server = postgres_job_begin();
    set_up_load(server, "", "table: t", "threads: 2");
    add_gate(server, false);
    assert_int_equal(process_kill(start_until_gate(server, (launch){0}, STATE), SIGTERM).signal,
                     SIGTERM);
    assert_status("job.yaml", "step", "STOPPED");
    postgres_server_run(server, OPEN_GATE);
    assert_exit(RUN_STEP(), 0);
    assert_loaded_once(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(kills_at_random_instants_change_nothing_in_any_mode),
        SCRATCH_TEST(a_server_restart_sends_the_step_back_to_its_checkpoint),
        SCRATCH_TEST(partitions_go_back_to_their_checkpoints_too),
        SCRATCH_TEST(staged_rows_are_loaded_again_after_a_server_restart),
        SCRATCH_TEST(a_step_that_reads_a_pipe_is_not_retried_with_what_is_left_of_it),
        SCRATCH_TEST(a_resume_waits_for_the_commit_of_a_killed_run),
        SCRATCH_TEST(a_commit_whose_reply_is_lost_is_looked_up),
        SCRATCH_TEST(a_paused_process_that_was_replaced_commits_nothing),
        SCRATCH_TEST(a_writer_whose_row_has_another_owner_commits_nothing),
        SCRATCH_TEST(a_signal_stops_a_step_that_waits_for_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
