/* Workers that share a state on PostgreSQL. */
#include "support/gated_jobs.h"
#include "support/services.h"
#include "support/support.h"

#define WORKER "worker", "jobs.yaml"

static const launch short_lease = {.environment = LIST("BATCHRUN_LEASE=1s")};

static postgres_server *set_up(void)
{
    postgres_server *const server = postgres_server_start();
    gated_jobs_write(server);
    return server;
}

/* The server holds back its reply to the worker's first claim until the worker is paused. */
static process *start_worker_paused_at_its_claim(const postgres_server *server)
{
    postgres_server_run(
        server, "CREATE TABLE stalled AS SELECT 1; CREATE FUNCTION stall() RETURNS trigger"
                " LANGUAGE plpgsql AS 'BEGIN WHILE EXISTS (TABLE public.stalled) LOOP"
                " PERFORM pg_sleep(0.01); END LOOP; RETURN NULL; END';"
                "CREATE CONSTRAINT TRIGGER stall AFTER UPDATE OF token ON batchrun.partitions"
                " INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()");
    process *const worker = START_WITH(short_lease, WORKER);
    WAIT_UNTIL(*postgres_server_run(server,
                                    "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"));
    process_signal(worker, SIGSTOP);
    WAIT_UNTIL(process_is_paused(worker));
    postgres_server_run(server, "DELETE FROM stalled");
    return worker;
}

static void wake_after_claim(bool successor_has_finished)
{
    const postgres_server *const server = set_up();
    gate_close(GATE_OTHER_PARTITION);
    if (!successor_has_finished)
        gate_close(GATE_LATE);
    process *const running = START("jobs.yaml", "load");
    process *const old = start_worker_paused_at_its_claim(server);
    START(WORKER);
    START(WORKER);
    gate_await(GATE_OTHER_PARTITION);
    if (successor_has_finished)
        WAIT_UNTIL(*postgres_server_run(
            server, "SELECT 1 FROM batchrun.partitions WHERE status = 'COMPLETED'"
                    " AND (SELECT count(*) FROM batchrun_positions) = 1"));
    else
        gate_await(GATE_LATE);
    process_signal(old, SIGCONT);
    gated_jobs_await_holders(server, successor_has_finished ? 2 : 3);
    gate_open(GATE_LATE);
    gate_open(GATE_OTHER_PARTITION);
    assert_string_equal(assert_exit(process_wait(running), 0).err, "");
    gated_jobs_check(server, "load");
}

TEST(a_worker_that_wakes_between_its_claim_and_its_work_leaves_its_successor_alone)
{
    wake_after_claim(false);
}

TEST(a_worker_that_wakes_after_its_successor_has_finished_adds_no_row)
{
    wake_after_claim(true);
}

/* It has no timer, so only a notification can bring it to the job. */
TEST(an_idle_worker_sends_no_query_and_still_hears_of_work_after_a_restart)
{
    postgres_server *const server = set_up();
    START(WORKER);
    for (int round = 0; round < 2; round++) {
        WAIT_UNTIL(*postgres_server_run(server,
                                        "SELECT 1 FROM pg_stat_activity WHERE state = 'idle'"
                                        " AND query_start < now() - interval '1.5 s'"));
        assert_exit(RUN("jobs.yaml", "convert"), 0);
        gated_jobs_check(server, "convert");
        postgres_server_restart(server);
    }
}

/* rclone does not answer a range with 206, so these partitions go by files. */
#define ON_S3 "input=s3://bucket/in-*.csv", "workdir=s3://bucket/work/"

static postgres_server *set_up_with_store(void)
{
    service_s3(false);
    postgres_server *const server = set_up();
    assert_exit(run_shell("cp in-*.csv store/bucket"), 0);
    write_text("store/bucket/work/other", "not ours");
    return server;
}

static launch on_machine(const char *folder)
{
    copy_file("jobs.yaml", text_format("%s/jobs.yaml", folder));
    return (launch){.folder = scratch_path(folder)};
}

static const char *work_files_in(const char *folders)
{
    return run_shell("find %s -type f -name '*-*-*'", folders).out;
}

static void assert_store_is_tidy(void)
{
    assert_string_equal(run_shell("find store/bucket/work -type f").out,
                        "store/bucket/work/other\n");
}

/* The run is killed and moves to another machine while one partition is complete, and the other
 * then loses its worker. */
TEST(machines_with_no_folder_in_common_pass_their_work_through_a_store)
{
    const postgres_server *const server = set_up_with_store();
    const char *const output = text_format("output=%s", scratch_path("shared"));
    for (const char *const *job = LIST("convert", "sort", "load"); *job; job++) {
        gate_close(GATE_LATE);
        process *const first = START_WITH(on_machine("run1"), "jobs.yaml", *job, ON_S3, output);
        process *const doomed = START_WITH(on_machine("a"), WORKER);
        gate_await(GATE_LATE);
        process *const lasting = START_WITH(on_machine("b"), WORKER);
        WAIT_UNTIL(*postgres_server_run(
            server, "SELECT 1 FROM batchrun.partitions WHERE status = 'COMPLETED'"));
        assert_true(*work_files_in("store/bucket/work"));
        process_kill(first, SIGKILL);
        process_kill(doomed, SIGKILL);
        assert_true(*work_files_in("a"));
        gate_await(GATE_LATE);
        gated_jobs_await_holders(server, 1);
        gate_close(GATE_OTHER_PARTITION); /* which would hold up a second go at it */
        gate_open(GATE_LATE);
        const outcome ended = RUN_WITH(on_machine("run2"), "jobs.yaml", *job, ON_S3, output);
        assert_string_equal(assert_exit(ended, 0).err, "");
        gate_open(GATE_OTHER_PARTITION);
        gated_jobs_check(server, *job);
        assert_store_is_tidy();
        WAIT_UNTIL(!*work_files_in("b run2"));
        assert_string_equal(process_kill(lasting, SIGTERM).err, "");
    }
    assert_int_equal(text_count(work_files_in("a"), "\n"), 1);
}

TEST(the_built_in_sort_works_through_a_store_with_its_own_threads_or_with_workers)
{
    const char *const shared = text_format("--state=%s", postgres_server_url(set_up_with_store()));
    copy_file(project_path("jobs.yaml"), "jobs.yaml");
    assert_exit(RUN("jobs.yaml", "wordsort", "input=in-*.csv", "output=alone"), 0);
    for (const char *const *who = LIST("launch=local", "launch=none"); *who; who++) {
        assert_exit(RUN("jobs.yaml", "wordsort", ON_S3, "output=s3://bucket/words", "partitions=3",
                        *who, shared),
                    0);
        assert_same_files("store/bucket/words", "alone");
        remove_tree("store/bucket/words");
        assert_store_is_tidy();
        START_WITH(on_machine("a"), WORKER, shared);
        START_WITH(on_machine("b"), WORKER, shared);
    }
}

/* Leaves the first partition complete, and the run stopped. */
static void convert_half(const postgres_server *server)
{
    gate_close(GATE_OTHER_PARTITION);
    process *const running = START("jobs.yaml", "convert", ON_S3);
    process *const worker = START_WITH(on_machine("a"), WORKER);
    gate_await(GATE_OTHER_PARTITION);
    process_kill(running, SIGTERM);
    process_kill(worker, SIGKILL);
    gate_open(GATE_OTHER_PARTITION);
    gated_jobs_await_holders(server, 0);
    assert_true(*work_files_in("store/bucket/work"));
}

TEST(a_changed_object_is_made_again_and_an_abandoned_instance_leaves_none)
{
    const postgres_server *const server = set_up_with_store();
    convert_half(server);
    assert_exit(RUN("abandon", "jobs.yaml", "convert"), 0);
    assert_store_is_tidy();

    convert_half(server);
    assert_exit(run_shell("sed -i s/boxed/foxed/ store/bucket/work/*/*"), 0);
    START_WITH(on_machine("b"), WORKER);
    assert_exit_saying(RUN("jobs.yaml", "convert", ON_S3), 0, "not as it was left", "run again");
    gated_jobs_check(server, "convert");
    assert_store_is_tidy();

    for (const char *const *url = LIST("s3://bucket/a*", "http://127.0.0.1/work"); *url; url++)
        assert_exit_saying(RUN("jobs.yaml", "convert", text_format("workdir=%s", *url)), 2,
                           "work files cannot be kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_worker_that_wakes_between_its_claim_and_its_work_leaves_its_successor_alone),
        SCRATCH_TEST(a_worker_that_wakes_after_its_successor_has_finished_adds_no_row),
        SCRATCH_TEST(an_idle_worker_sends_no_query_and_still_hears_of_work_after_a_restart),
        SCRATCH_TEST(machines_with_no_folder_in_common_pass_their_work_through_a_store),
        SCRATCH_TEST(the_built_in_sort_works_through_a_store_with_its_own_threads_or_with_workers),
        SCRATCH_TEST(a_changed_object_is_made_again_and_an_abandoned_instance_leaves_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
