/* The repository's contract on PostgreSQL, and what only a server can do to it. */
#include "modules/postgres/repository_session.h"
#include "support/postgres_server.h"
#include "unit/repository_contract.h"
#include "unit/repository_process_contract.h"

#include <stdlib.h>
#include <sys/socket.h>

static postgres_server *server;

static int start_server(void **state)
{
    const int result = scratch_enter(state);
    server = postgres_server_start();
    state_url = postgres_server_url(server);
    return result;
}

#define SERVER_TEST(test) cmocka_unit_test_setup_teardown(test, start_server, scratch_leave)

static void assert_busy(repository *store)
{
    error err;
    claim held;
    assert_false(try_claim(store, "mon", &held, &err));
    assert_int_equal(err.class, ERROR_BUSY);
}

TEST(a_silent_holder_loses_its_claim_and_can_no_longer_write)
{
    test_setenv(POSTGRES_LEASE_VARIABLE, "1s");
    repository *const old = open_state(REPOSITORY_WRITE), *const store =
                                                              open_state(REPOSITORY_WRITE);
    const claim stale = claim_day(old, "mon");
    error err;
    bool stop = false;
    /* A claim takes half a second to be refused, which leaves too little of so short a lease. */
    postgres_server_run(server, "UPDATE batchrun.sessions SET lease = '1 hour'");
    assert_busy(store);
    postgres_server_run(server, "UPDATE batchrun.sessions SET lease = '1 s'");
    WAIT_UNTIL(strstr(DESCRIBE(store, 0), "killed"));
    /* Until someone takes over, a word from the holder renews its lease. */
    WAIT_UNTIL(repository_stop_requested(old, &stale, &stop, &err) && !stop &&
               !strstr(DESCRIBE(store, 0), "killed"));
    WAIT_UNTIL(strstr(DESCRIBE(store, 0), "killed"));
    const claim held = claim_day(store, "mon");
    save(store, &held, "one", STATUS_STARTED, 1);
    OK(repository_stop_requested(old, &stale, &stop, &err) && stop);
    assert_false(try_save(old, &stale, "one", STATUS_COMPLETED, 7, &err));
    assert_contains(err.message, "no longer holds");
    assert_false(repository_complete(old, &stale, &(completion){.status = STATUS_COMPLETED}, &err));
    assert_string_equal(DESCRIBE(store, 0), "1/1 FAILED killed\n1/2 STARTED one:STARTED:1\n");
}

TEST(a_holder_that_is_paused_inside_a_transaction_blocks_nobody_for_ever)
{
    test_setenv(POSTGRES_LEASE_VARIABLE, "1s");
    repository *const old = open_state(REPOSITORY_WRITE);
    const claim stale = claim_day(old, "mon");
    error err;
    /* The server also ends a transaction that is held up between these statements. */
    WAIT_UNTIL(
        backend_begin_write(old->db, &err) &&
        ((store_check_token(old, &stale, &err) &&
          backend_run(old->db, "UPDATE executions SET message = 'late'", SQL_NO_VALUES, &err)) ||
         backend_end(old->db, false, &err)));
    assert_int_equal(claim_day(open_state(REPOSITORY_WRITE), "mon").killed, stale.token);
    assert_false(backend_end(old->db, true, &err));
    assert_int_equal(count_of(old, "SELECT count(message) FROM executions"), 0);
}

TEST(a_restart_of_the_server_takes_no_claim_away)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    const claim held = claim_day(store, "mon");
    postgres_server_restart(server);
    repository *const other = open_state(REPOSITORY_WRITE);
    assert_busy(other);
    save(store, &held, "one", STATUS_STARTED, 1);
    assert_busy(other);

    /* The postmaster outlives this one, and restarts the rest. */
    const pid_t victim = (pid_t)count_of(other, "SELECT pg_backend_pid()");
    MUST(kill(victim, SIGKILL) == 0);
    WAIT_UNTIL(text_count(read_text("postgres/log"), "ready to accept") == 3);
    assert_busy(other);
    finish(store, held, STATUS_COMPLETED);
    assert_string_equal(DESCRIBE(other, 0), "1/1 COMPLETED one:COMPLETED:1\n");
}

static void *cut_off_while_committing(void *socket)
{
    error err;
    repository *const observer =
        repository_open_at(&postgres_state, state_url, "/w", REPOSITORY_READ, &err);
    for (int64_t sleeping = 0;
         observer && !sleeping &&
         backend_integer(
             observer->db,
             "SELECT 1 FROM pg_stat_activity WHERE wait_event IN ('PgSleep', 'SyncRep')",
             SQL_NO_VALUES, &sleeping, &err);)
        clock_sleep(MILLISECOND);
    shutdown(*(int *)socket, SHUT_RDWR);
    repository_close(observer);
    return NULL;
}

static void claim_and_lose_the_reply(repository *store, const char *expected)
{
    pthread_t thread;
    int socket = state_session_of(store->db)->socket;
    MUST(pthread_create(&thread, NULL, cut_off_while_committing, &socket) == 0);
    error err;
    claim held;
    const bool claimed = try_claim(store, "mon", &held, &err);
    pthread_join(thread, NULL);
    OK(claimed);
    assert_false(held.resumed);
    assert_string_equal(DESCRIBE(open_state(REPOSITORY_READ), 0), expected);
}

/* The first connection's commits are made, and then wait for a standby that never comes. The server
 * is restarted, since its processes would each take up a reloaded setting in their own time. */
TEST(a_commit_whose_reply_was_lost_is_found_and_not_repeated)
{
    postgres_server_run(server, "ALTER SYSTEM SET synchronous_commit = local;"
                                "ALTER SYSTEM SET synchronous_standby_names = absent");
    postgres_server_restart(server);
    repository *const store = open_state(REPOSITORY_WRITE);
    error err;
    OK(backend_run(store->db, "SET synchronous_commit = on", SQL_NO_VALUES, &err));
    claim_and_lose_the_reply(store, "1/1 STARTED\n");
}

TEST(a_commit_that_was_cut_short_is_repeated)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    postgres_server_run(
        server,
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END';"
        "CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON batchrun.executions INITIALLY DEFERRED"
        " FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION stall()");
    claim_and_lose_the_reply(store, "2/2 STARTED\n");
}

TEST(opening_and_giving_up_a_partition_are_news_and_so_is_a_restart)
{
    repository *const store = open_state(REPOSITORY_WRITE), *const worker =
                                                                open_state(REPOSITORY_WRITE);
    const claim held = claim_day(store, "mon");
    error err;
    uint64_t seen = repository_partition_news(worker);
    OK(repository_plan_partitions(store, &held,
                                  &(partition_plan){"one", 1, &(batchrun_slice){"p", 1}, 1}, &err));
    assert_false(repository_await_partitions(worker, seen, 20 * MILLISECOND));
    OK(repository_open_partitions(store, &held, "one", true, &err));
    WAIT_UNTIL(repository_await_partitions(worker, seen, SECOND));

    partition_claim taken;
    OK(repository_take_partition(worker, &(partition_request){.file = "jobs.yaml"}, test_pool(),
                                 &taken, &err));
    assert_int_equal(taken.held.token, 1);
    seen = repository_partition_news(store);
    assert_false(repository_await_partitions(store, seen, 20 * MILLISECOND));
    OK(repository_leave_partition(worker, &taken.held, &err));
    WAIT_UNTIL(repository_await_partitions(store, seen, SECOND));

    seen = repository_partition_news(store);
    postgres_server_restart(server);
    WAIT_UNTIL(repository_await_partitions(store, seen, SECOND));
}

TEST(reading_makes_nothing_and_a_newer_format_is_refused_untouched)
{
    assert_string_equal(DESCRIBE(open_state(REPOSITORY_READ), 0), "");
    assert_postgres_rows(server, "SELECT count(*) FROM pg_namespace WHERE nspname = 'batchrun'",
                         "0\n");
    open_state(REPOSITORY_WRITE);
    postgres_server_run(server, "UPDATE batchrun.formats SET version = 99 WHERE name = 'state'");
    const char *const next_writer = "SELECT pg_snapshot_xmax(pg_current_snapshot())";
    const char *const before = postgres_server_run(server, next_writer);
    error err;
    assert_null(try_open(REPOSITORY_WRITE, &err));
    assert_int_equal(err.class, ERROR_USAGE);
    assert_contains(err.message, "newer batchrun");
    assert_postgres_rows(server, next_writer, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OPERATION_TESTS(SERVER_TEST),
        PROCESS_TESTS(SERVER_TEST),
        SERVER_TEST(a_silent_holder_loses_its_claim_and_can_no_longer_write),
        SERVER_TEST(a_holder_that_is_paused_inside_a_transaction_blocks_nobody_for_ever),
        SERVER_TEST(a_restart_of_the_server_takes_no_claim_away),
        SERVER_TEST(a_commit_whose_reply_was_lost_is_found_and_not_repeated),
        SERVER_TEST(a_commit_that_was_cut_short_is_repeated),
        SERVER_TEST(opening_and_giving_up_a_partition_are_news_and_so_is_a_restart),
        SERVER_TEST(reading_makes_nothing_and_a_newer_format_is_refused_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
