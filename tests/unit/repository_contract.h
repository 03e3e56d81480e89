/* What the repository promises on any database, within one process. */
#pragma once

#include "repository/exports.h"
#include "repository/store.h"
#include "repository_fixture.h"

static int64_t count_of(repository *store, const char *sql)
{
    error err;
    int64_t count = 0;
    OK(backend_integer(store->db, sql, SQL_NO_VALUES, &count, &err));
    return count;
}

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
    assert_int_equal(count_of(store, "SELECT count(checkpoint) FROM steps"), 0);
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
    const error cause = {.class = ERROR_FATAL, .message = "no input", .hint = "check the path"};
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

static int64_t purged_before(repository *store, const char *job, int64_t instant)
{
    error err;
    uint64_t count = 0;
    OK(repository_purge(store, "jobs.yaml", job, instant, &count, &err));
    return (int64_t)count;
}

TEST(a_purge_keeps_the_last_success_and_what_is_unfinished)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    const run_status ends[] = {STATUS_COMPLETED, STATUS_FAILED, STATUS_COMPLETED, STATUS_ABANDONED};
    const int64_t start = clock_wall();
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const claim held = claim_day(store, text_format("%zu", i));
        save(store, &held, "one", STATUS_COMPLETED, i);
        finish(store, held, ends[i]);
    }
    assert_int_equal(purged_before(store, NULL, start), 0);
    assert_int_equal(purged_before(store, "load", clock_wall()), 2);
    assert_string_equal(DESCRIBE(store, 0),
                        "2/2 FAILED one:COMPLETED:1\n3/3 COMPLETED one:COMPLETED:2\n");
    assert_int_equal(count_of(store, "SELECT count(*) FROM steps"), 2);
}

/* Not UTF-8, and then one of the characters that stand in for such bytes on a server. */
#define ODD_TEXT "caf\xe9 \xf4\x8f\xb8\xa9 '?1"

static const char *carry_over(repository *store, const char *value, run_status status)
{
    error err;
    const char *before = NULL;
    const claim held = claim_day(store, "mon");
    const step_record record = {"one", STATUS_COMPLETED,
                                .results = {&(step_result){"last", value, "table"}, 1}};
    OK(repository_carried(store, &held, "one", "table", test_pool(), &before, &err));
    OK(repository_checkpoint(store, &held, &record, 1, &err));
    finish(store, held, status);
    return before;
}

TEST(only_a_completed_instance_carries_a_value_over_and_any_bytes_survive)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    assert_null(carry_over(store, "1", STATUS_COMPLETED));
    assert_string_equal(carry_over(store, "2", STATUS_ABANDONED), "1");
    assert_string_equal(carry_over(store, ODD_TEXT, STATUS_COMPLETED), "1");
    assert_string_equal(carry_over(store, "4", STATUS_COMPLETED), ODD_TEXT);
}

static export_turn take_export(repository *store, const claim *held)
{
    error err;
    export_turn turn;
    OK(repository_take_export(store, held, "one", "table", test_pool(), &turn, &err));
    return turn;
}

TEST(one_instance_at_a_time_has_the_turn_to_export_and_leaves_its_receipt)
{
    error err;
    export_state found;
    repository *const store = open_state(REPOSITORY_WRITE);
    carry_over(store, "7", STATUS_COMPLETED);
    const claim first = claim_day(store, "tue"), second = claim_day(store, "wed");
    assert_string_equal(take_export(store, &second).marked_step, "one");
    assert_int_equal(take_export(store, &first).rival, second.instance);
    OK(repository_save_export(store, &second, "one", (batchrun_slice){0}, &err));
    assert_int_equal(take_export(store, &first).rival, 0);
    OK(repository_save_export(store, &first, "one", text_slice(ODD_TEXT), &err) &&
       repository_save_export(store, &first, "one", (batchrun_slice){0}, &err));
    assert_int_equal(take_export(store, &second).rival, first.instance);
    finish(store, first, STATUS_COMPLETED);
    assert_int_equal(take_export(store, &second).rival, 0);
    OK(repository_load_export(store, &second, "one", test_pool(), &found, &err));
    assert_string_equal(found.mark, "7");
    assert_same_bytes(found.previous, text_slice(ODD_TEXT));
    assert_int_equal(found.own.size, 0);
    finish(store, second, STATUS_ABANDONED);
}

TEST(a_note_is_replaced_and_removed)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    const note_key key = {"jobs.yaml", "load", ODD_TEXT};
    const batchrun_slice notes[] = {{"a\0b", 3}, {"c", 1}, {0}};
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        error err;
        batchrun_slice found;
        OK(repository_save_note(store, key, notes[i], &err));
        OK(repository_load_note(store, key, test_pool(), &found, &err));
        assert_same_bytes(found, notes[i]);
    }
}

TEST(an_instance_that_runs_once_is_remembered_however_long_its_values)
{
    random_source dice = {4};
    char *const value = arena_copy(test_pool(), text_repeat("x", 20000), 20000);
    for (char *at = value; *at; at++)
        *at = (char)(1 + random_below(&dice, 255));
    const claim_request request = {
        "jobs.yaml", "load",          &(stored_param){"text", value, true},
        1,           .workdir = "/w", .once = true};
    repository *const store = open_state(REPOSITORY_WRITE);
    error err;
    claim held;
    OK(repository_claim(store, &request, test_pool(), &held, &err));
    OK(repository_complete(store, &held, &(completion){STATUS_COMPLETED, .memo = {"memo", 4}},
                           &err));
    OK(repository_claim(store, &request, test_pool(), &held, &err));
    assert_int_equal(held.token, 0);
    assert_same_bytes(held.memo, text_slice("memo"));
    value[19999] = value[19999] == 'a' ? 'b' : 'a';
    OK(repository_claim(store, &request, test_pool(), &held, &err));
    assert_int_equal(held.instance, 2);
}

TEST(a_fire_time_is_claimed_once_and_a_failed_one_is_offered_again)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    error err;
    const schedule_change changes[] = {{"load", "", "@daily", "UTC", 0, 10, 0},
                                       {"load", "", "@daily", "UTC", 10, 30, 2},
                                       {"load", "", "overtaken", "UTC", 10, 90, 5}};
    OK(repository_change_schedules(store, "jobs.yaml", changes, COUNT_OF(changes), &err));
    const claim_request request = {"jobs.yaml", "load", .workdir = "/w", .exclusive = true,
                                   .firing = &(schedule_firing){"", 40, 0}};
    claim held, again;
    schedule_record *found = NULL;
    size_t count = 0;
    OK(repository_claim(store, &request, test_pool(), &held, &err));
    OK(repository_claim(open_state(REPOSITORY_WRITE), &request, test_pool(), &again, &err));
    assert_int_equal(again.token, 0);
    OK(repository_schedules(store, "jobs.yaml", NULL, "", test_pool(), &found, &count, &err));
    assert_true(count == 1 && found->running && !found->failed);
    finish(store, held, STATUS_FAILED);
    OK(repository_schedules(store, "jobs.yaml", "load", "", test_pool(), &found, &count, &err));
    assert_true(!found->running && found->failed && found->busy_until);
    assert_string_equal(text_format("%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, found->rule,
                                    found->position, found->dropped, found->last_dropped,
                                    found->unfinished),
                        "@daily 40 2 30 1");
}

static partition_claim take_partition(repository *store)
{
    error err;
    partition_claim taken;
    OK(repository_take_partition(store, &(partition_request){.file = "jobs.yaml"}, test_pool(),
                                 &taken, &err));
    return taken;
}

TEST(a_partition_has_one_holder_and_a_dead_one_s_token_is_refused)
{
    error err;
    repository *const store = open_state(REPOSITORY_WRITE);
    const claim held = claim_day(store, "mon");
    const batchrun_slice plans[] = {{"a", 1}, {"b", 1}};
    OK(repository_plan_partitions(store, &held, &(partition_plan){"one", 7, plans, 2}, &err));
    assert_int_equal(take_partition(store).held.token, 0);
    OK(repository_open_partitions(store, &held, "one", true, &err));
    repository *const worker = try_open(REPOSITORY_WRITE, &err);
    OK(worker);
    const partition_claim first = take_partition(worker), second = take_partition(store);
    assert_same_bytes(second.record.plan, plans[1]);
    assert_true(take_partition(store).others_busy);
    save(worker, &first.held, "one", STATUS_STARTED, 3);
    repository_close(worker);

    const partition_claim again = take_partition(store);
    assert_same_bytes(again.record.progress.checkpoint, text_slice("at 3"));
    assert_false(try_save(store, &first.held, "one", STATUS_COMPLETED, 9, &err));
    bool stop = true;
    OK(repository_stop_requested(store, &again.held, &stop, &err) && !stop);
    OK(repository_stop_requested(store, &first.held, &stop, &err) && stop);
    save(store, &again.held, "one", STATUS_COMPLETED, 5);
    OK(repository_leave_partition(store, &again.held, &err) &&
       repository_leave_partition(store, &second.held, &err));
    partition_record *records = NULL;
    size_t count = 0;
    OK(repository_list_partitions(store, held.instance, "one", false, test_pool(), &records, &count,
                                  &err));
    assert_true(count == 2 && records[0].progress.counters.read == 5);
    assert_int_equal(records[1].progress.status, STATUS_PENDING);
    OK(repository_request_stop(store, held.token, &err));
    assert_int_equal(take_partition(store).held.token, 0);
}

/* clang-format off */
#define OPERATION_TESTS(X) \
    X(an_unfinished_instance_resumes_and_a_completed_one_does_not), \
    X(file_job_and_identifying_values_name_the_instance), \
    X(checkpoints_come_back_byte_for_byte), \
    X(each_execution_keeps_its_steps_as_they_stood), \
    X(an_abandoned_instance_keeps_its_cause_and_times_and_is_not_resumed), \
    X(filters_pick_executions), \
    X(a_purge_keeps_the_last_success_and_what_is_unfinished), \
    X(only_a_completed_instance_carries_a_value_over_and_any_bytes_survive), \
    X(one_instance_at_a_time_has_the_turn_to_export_and_leaves_its_receipt), \
    X(a_note_is_replaced_and_removed), \
    X(an_instance_that_runs_once_is_remembered_however_long_its_values), \
    X(a_fire_time_is_claimed_once_and_a_failed_one_is_offered_again), \
    X(a_partition_has_one_holder_and_a_dead_one_s_token_is_refused)
/* clang-format on */
