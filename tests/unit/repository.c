/* The repository's operations, within one process. */

#include "repository/sqlite_backend.h"
#include "repository_contract.h"

#include <unistd.h>

TEST(a_claim_that_was_taken_over_can_no_longer_write)
{
    repository *const old_store = open_state(REPOSITORY_WRITE);
    const claim stale = claim_day(old_store, "mon");
    MUST(unlink(STATE ".lock") == 0);
    repository *const store = open_state(REPOSITORY_WRITE);
    const claim held = claim_day(store, "mon");
    save(store, &held, "one", STATUS_STARTED, 1);
    error err;
    assert_false(try_save(old_store, &stale, "one", STATUS_COMPLETED, 7, &err));
    assert_contains(err.message, "no longer holds");
    assert_false(repository_complete(
        old_store, &stale,
        &(completion){.status = STATUS_COMPLETED, .abandon = false, .cause = NULL}, &err));
    assert_string_equal(DESCRIBE(store, 0), "1/1 FAILED killed\n1/2 STARTED one:STARTED:1\n");
    finish(store, held, STATUS_FAILED);
    assert_false(try_save(store, &held, "one", STATUS_COMPLETED, 7, &err));
}

static void add_failures(size_t count)
{
    run_sql(STATE, text_format("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
                               " WHERE i < %zu) INSERT INTO instances"
                               " (file, job, identity, params, content, created, random_id,"
                               " workdir, status)"
                               " SELECT 'jobs.yaml', 'load', i, x'', '', 1, '0', '/w',"
                               " 'ABANDONED' FROM n;"
                               "INSERT INTO executions (instance, file, job, params, status,"
                               " started) SELECT id, file, job, x'', 'FAILED', 1 FROM instances"
                               " WHERE status = 'ABANDONED';"
                               "INSERT INTO steps (execution, name, status, read, filtered,"
                               " skipped, written, starts)"
                               " SELECT id, 'one', 'FAILED', 0, 0, 0, 0, 1"
                               " FROM executions WHERE started = 1",
                               count));
}

typedef struct {
    repository *writer;
    claim held;
    int64_t seen;
} history_walk;

static void write_while_visited(void *context, const execution_report *report)
{
    history_walk *const walk = context;
    assert_int_equal(report->execution, ++walk->seen);
    if (walk->seen % 200 == 0)
        save(walk->writer, &walk->held, "one", STATUS_STARTED, 1);
}

TEST(a_long_history_comes_in_order_and_holds_up_no_writer)
{
    history_walk walk = {.writer = open_state(REPOSITORY_WRITE)};
    sqlite_backend_of(walk.writer->db)->db.patience = 0;
    walk.held = claim_day(walk.writer, "mon");
    add_failures(767);
    error err;
    repository *const reader = open_state(REPOSITORY_READ);
    OK(repository_executions(reader, &(execution_filter){.file = "jobs.yaml"}, write_while_visited,
                             &walk, &err));
    assert_int_equal(walk.seen, 768);
    assert_contains(DESCRIBE(reader, .latest = true, .params = &(stored_param){"day", "mon", true},
                             .param_count = 1),
                    "1/1 STARTED");
}

static int count_instruction(void *count)
{
    ++*(size_t *)count;
    return 0;
}

/* In instructions of SQLite's virtual machine, which do not vary as time does. */
static size_t cost_of_a_run_and_status(void)
{
    size_t count = 0;
    repository *const store = open_state(REPOSITORY_WRITE);
    sqlite3_progress_handler(sqlite_backend_of(store->db)->db.handle, 1, count_instruction, &count);
    claim held = claim_day(store, "tue");
    save(store, &held, "one", STATUS_STARTED, 1);
    finish(store, held, STATUS_STOPPED);
    assert_contains(DESCRIBE(store, .job = "load", .unfinished = true), "STOPPED");
    assert_contains(DESCRIBE(store, .job = "load", .latest = true), "STOPPED");
    assert_contains(DESCRIBE(store, .job = "load", .execution = held.token), "STOPPED");
    assert_contains(DESCRIBE(store, .job = "load", .latest = true, .completed = true), "COMPLETED");
    assert_string_equal(DESCRIBE(store, .job = "other", .latest = true), "");
    held = claim_day(store, "tue");
    finish(store, held, STATUS_ABANDONED);
    sqlite3_progress_handler(sqlite_backend_of(store->db)->db.handle, 0, NULL, NULL);
    return count;
}

TEST(runs_and_status_do_no_more_work_after_100000_executions)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    finish(store, claim_day(store, "mon"), STATUS_COMPLETED);
    const size_t at_first = cost_of_a_run_and_status();
    add_failures(100000);
    assert_in_range(cost_of_a_run_and_status(), 1, at_first + at_first / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OPERATION_TESTS(SCRATCH_TEST),
        SCRATCH_TEST(a_claim_that_was_taken_over_can_no_longer_write),
        SCRATCH_TEST(a_long_history_comes_in_order_and_holds_up_no_writer),
        SCRATCH_TEST(runs_and_status_do_no_more_work_after_100000_executions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
