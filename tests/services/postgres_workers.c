/* Workers that share a state on PostgreSQL. */
#include "support/gated_jobs.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_worker_that_wakes_between_its_claim_and_its_work_leaves_its_successor_alone),
        SCRATCH_TEST(a_worker_that_wakes_after_its_successor_has_finished_adds_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
