/* The repository's operations, within one process. */

#include "repository/sqlite_store.h"
#include "repository_fixture.h"

#include <unistd.h>

TEST(an_unfinished_instance_resumes_and_a_completed_one_does_not)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    const claim first = claim_day(store, "mon");
    assert_false(first.resumed);
    assert_int_equal(strspn(first.id, "0123456789abcdef"), 32);
    finish(store, first, STATUS_FAILED);
    const claim second = claim_day(store, "mon");
    assert_true(second.resumed);
    assert_string_equal(second.id, first.id);
    finish(store, second, STATUS_COMPLETED);
    const claim third = claim_day(store, "mon");
    assert_false(third.resumed);
    assert_string_not_equal(third.id, first.id);
    assert_string_equal(DESCRIBE(store, 0), "1/1 FAILED\n1/2 COMPLETED\n2/3 STARTED\n");
}

static claim stop_once(repository *store, const char *file, const char *job, const char *workdir,
                       const stored_param *params)
{
    error err;
    claim held;
    OK(repository_claim(store, &(claim_request){file, job, params, 3, .workdir = workdir},
                        test_pool(), &held, &err));
    finish(store, held, STATUS_STOPPED);
    return held;
}

TEST(file_job_and_identifying_values_name_the_instance)
{
    const stored_param given[] = {{"a", "1\xff", true}, {"b", "", true}, {"memory", "1", false}};
    const stored_param same[] = {{"memory", "2", false}, {"b", "", true}, {"a", "1\xff", true}};
    const stored_param shifted[] = {{"a", "1", true}, {"b", "\xff", true}, {"memory", "1", false}};
    repository *const store = open_state(REPOSITORY_WRITE);
    assert_int_equal(stop_once(store, "f", "j", "/first", given).instance, 1);
    const claim again = stop_once(store, "f", "j", "/second", same);
    assert_int_equal(again.instance, 1);
    assert_string_equal(again.workdir, "/first");
    assert_int_equal(stop_once(store, "f", "j", "/w", shifted).instance, 2);
    assert_int_equal(stop_once(store, "f", "k", "/w", given).instance, 3);
    assert_int_equal(stop_once(store, "g", "j", "/w", given).instance, 4);
    assert_string_equal(DESCRIBE(store, .file = "f", .job = "k"), "3/4 STOPPED\n");
    assert_string_equal(DESCRIBE(store, .file = "f", .job = "k", .unfinished = true),
                        "3/4 STOPPED\n");
    assert_string_equal(DESCRIBE(store, .file = "g"), "4/5 STOPPED\n");
}

TEST(checkpoints_come_back_byte_for_byte)
{
    const step_record saved[] = {
        {"z", STATUS_COMPLETED, {4, 3, 2, 1}, .checkpoint = {"a\0\xff", 3}},
        {"a", STATUS_COMPLETED, {UINT64_C(1) << 40, 0, 0, 0}, .checkpoint = {0}},
        {"b", STATUS_STARTED, {1, 0, 0, 0}, .checkpoint = text_slice(text_repeat("x", 300000))},
    };
    error err;
    repository *const store = open_state(REPOSITORY_WRITE);
    claim held = claim_day(store, "mon");
    OK(repository_checkpoint(store, &held, saved, COUNT_OF(saved), &err));
    assert_string_equal(DESCRIBE(store, 0),
                        "1/1 STARTED z:COMPLETED:4 a:COMPLETED:1099511627776 b:STARTED:1\n");
    finish(store, held, STATUS_STOPPED);

    held = claim_day(store, "mon");
    step_record *steps = NULL;
    size_t count = 0;
    OK(repository_load_steps(store, &held, test_pool(), &steps, &count, &err));
    assert_int_equal(count, COUNT_OF(saved));
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        assert_string_equal(steps[i].name, saved[i].name);
        assert_int_equal(steps[i].status, i < 2 ? STATUS_COMPLETED : STATUS_STOPPED);
        assert_memory_equal(&steps[i].counters, &saved[i].counters, sizeof(step_counters));
        assert_same_bytes(steps[i].checkpoint, saved[i].checkpoint);
    }
}

TEST(each_execution_keeps_its_steps_as_they_stood)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    claim held = claim_day(store, "mon");
    save(store, &held, "one", STATUS_COMPLETED, 5);
    save(store, &held, "two", STATUS_STARTED, 2);
    save(store, &held, "alert", STATUS_COMPLETED, 0);
    finish(store, held, STATUS_FAILED);
    held = claim_day(store, "mon");
    save(store, &held, "alert", STATUS_PENDING, 0);
    save(store, &held, "two", STATUS_COMPLETED, 9);
    finish(store, held, STATUS_COMPLETED);
    assert_string_equal(DESCRIBE(store, 0),
                        "1/1 FAILED one:COMPLETED:5 two:FAILED:2 alert:COMPLETED:0\n"
                        "1/2 COMPLETED one:COMPLETED:5 two:COMPLETED:9\n");
    assert_int_equal(ask_sql(STATE, "SELECT count(checkpoint) FROM steps"), 0);
}

static void check_abandoned_resume(void *earliest, const execution_report *report)
{
    assert_int_equal(report->instance_status, STATUS_ABANDONED);
    assert_string_equal(report->message, "no input");
    assert_string_equal(report->hint, "check the path");
    assert_string_equal(report->params[0].value, "mon");
    assert_in_range(report->started, *(int64_t *)earliest, report->ended);
    assert_int_equal(report->steps[0].started, 0);
    assert_int_equal(report->steps[0].ended, 0);
    assert_in_range(report->steps[1].started, report->started, report->steps[1].ended);
    assert_in_range(report->ended, report->steps[1].ended, clock_wall());
    *(int64_t *)earliest = 0;
}

TEST(an_abandoned_instance_keeps_its_cause_and_times_and_is_not_resumed)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    claim held = claim_day(store, "mon");
    save(store, &held, "one", STATUS_COMPLETED, 5);
    finish(store, held, STATUS_STOPPED);
    int64_t earliest = clock_wall();
    held = claim_day(store, "mon");
    save(store, &held, "one", STATUS_COMPLETED, 5);
    save(store, &held, "two", STATUS_STARTED, 0);
    error err;
    const error cause = {ERROR_FATAL, "no input", "check the path"};
    OK(repository_complete(store, &held,
                           &(completion){.status = STATUS_FAILED, .abandon = true, .cause = &cause},
                           &err));
    OK(repository_executions(store, &(execution_filter){.file = "jobs.yaml", .execution = 2},
                             check_abandoned_resume, &earliest, &err));
    assert_int_equal(earliest, 0);
    assert_int_equal(claim_day(store, "mon").instance, 2);
}

TEST(filters_pick_executions)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    finish(store, claim_day(store, "mon"), STATUS_FAILED);
    finish(store, claim_day(store, "tue"), STATUS_COMPLETED);
    finish(store, claim_day(store, "wed"), STATUS_STOPPED);
    finish(store, claim_day(store, "mon"), STATUS_FAILED);
    const stored_param wednesday = {"day", "wed", true};
    assert_string_equal(DESCRIBE(store, .latest = true), "1/4 FAILED\n");
    assert_string_equal(DESCRIBE(store, .latest = true, .completed = true), "2/2 COMPLETED\n");
    assert_string_equal(DESCRIBE(store, .unfinished = true), "3/3 STOPPED\n1/4 FAILED\n");
    assert_string_equal(DESCRIBE(store, .latest = true, .params = &wednesday, .param_count = 1),
                        "3/3 STOPPED\n");
    assert_string_equal(DESCRIBE(store, .execution = 1), "1/1 FAILED\n");
    assert_string_equal(DESCRIBE(store, .job = "other"), "");
}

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
    sqlite_store_of(walk.writer)->db.patience = 0;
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
    sqlite3_progress_handler(sqlite_store_of(store)->db.handle, 1, count_instruction, &count);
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
    sqlite3_progress_handler(sqlite_store_of(store)->db.handle, 0, NULL, NULL);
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
        SCRATCH_TEST(an_unfinished_instance_resumes_and_a_completed_one_does_not),
        SCRATCH_TEST(file_job_and_identifying_values_name_the_instance),
        SCRATCH_TEST(checkpoints_come_back_byte_for_byte),
        SCRATCH_TEST(each_execution_keeps_its_steps_as_they_stood),
        SCRATCH_TEST(an_abandoned_instance_keeps_its_cause_and_times_and_is_not_resumed),
        SCRATCH_TEST(filters_pick_executions),
        SCRATCH_TEST(a_claim_that_was_taken_over_can_no_longer_write),
        SCRATCH_TEST(a_long_history_comes_in_order_and_holds_up_no_writer),
        SCRATCH_TEST(runs_and_status_do_no_more_work_after_100000_executions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
