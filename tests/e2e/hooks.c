/* on_success, on_failure and finally. */
#include "support/flow_job.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#define HOOK "{shell: 'cat >$BATCHRUN_STEP.json; sh do.sh'}"
#define HOOKS "on_success: " HOOK ", on_failure: " HOOK ", finally: " HOOK ","

static const json_t *given_to(const char *hook)
{
    return report_parse(read_text(text_format("%s.json", hook)));
}

TEST(hooks_get_the_status_that_is_about_to_be_recorded)
{
    flow_job_write_steps(HOOKS, "{name: a, DO}");
    flow_job_set_exit("a", 3);
    assert_exit(RUN_J(), 1);
    assert_ran("a on_failure finally ");
    assert_string_equal(report_text(given_to("on_failure"), "status"), "FAILED");
    assert_contains(report_text(given_to("finally"), "message"), "exited with code 3");
    flow_job_set_exit("a", 0);
    assert_string_equal(assert_exit(RUN_J(), 0).err, "");
    assert_ran("a on_success finally ");
    assert_string_equal(report_text(given_to("on_success"), "status"), "COMPLETED");
    assert_string_equal(report_counters(given_to("finally")),
                        report_counters(report_status("jobs.yaml", "j")));
}

TEST(a_failing_hook_is_reported_and_hides_no_result)
{
    flow_job_write_steps(HOOKS, "{name: a, DO}");
    flow_job_set_exit("on_success", 8);
    flow_job_set_exit("on_failure", 9);
    assert_exit_saying(RUN_J(), 0, "j/on_success", "code 8");
    assert_status("jobs.yaml", "j", "COMPLETED");
    flow_job_set_exit("a", 3);
    assert_exit_saying(RUN_J(), 1, "code 9", "code 3");
    assert_contains(report_text(report_status("jobs.yaml", "j"), "message"), "code 3");
    assert_ran("a on_success finally a on_failure finally ");
}

TEST(on_failure_tells_of_a_killed_run_when_it_is_found)
{
    flow_job_write_steps(HOOKS, "{name: a, DO}");
    process_kill(flow_job_start_held((launch){0}, "a"), SIGKILL);
    flow_job_release("a");
    assert_exit(RUN_J(), 0);
    assert_ran("a on_failure a on_success finally ");
    assert_int_equal(report_number(given_to("on_failure"), "execution"), 1);
    assert_true(json_is_true(json_object_get(given_to("on_failure"), "killed")));
}

TEST(on_failure_tells_of_a_refused_resume)
{
    flow_job_write_steps(HOOKS, "{name: a, DO}, {name: b, DO}");
    flow_job_set_exit("b", 1);
    assert_exit(RUN_J(), 1);
    flow_job_ran();
    flow_job_write_steps(HOOKS, "{name: a, tasklet: {type: command, run: 'true'}}, {name: b, DO}");
    assert_exit(RUN_J(), 2);
    assert_ran("on_failure finally ");
    assert_contains(report_text(given_to("on_failure"), "message"), "cannot resume");
}

TEST(on_failure_tells_of_a_completed_day_whose_input_has_changed)
{
    flow_job_write_steps(
        "params: {day: {type: date, default: 2027-01-02}}, on_failure: [" HOOK ","
        " {type: files, copy: in.txt, to: 'late${instance}.txt'},"
        " {type: sql, database: d.db, sql: 'create table t as select :day'}], finally: " HOOK ",",
        "{name: a, reader: {type: lines, path: in.txt}, writer: {type: lines, path: out.txt}}");
    write_text("in.txt", "old\n");
    assert_exit(RUN_J(), 0);
    assert_exit(RUN_J(), 0);
    assert_ran("finally ");
    const size_t files = list_length(list_files(".batchrun"));
    write_text("in.txt", "corrected\n");
    assert_exit_saying(RUN_J(), 2, "has changed");
    const json_t *const told = given_to("finally");
    assert_string_equal(report_text(told, "status"), "FAILED");
    assert_string_equal(report_text(json_object_get(told, "params"), "day"), "2027-01-02");
    assert_contains(report_text(told, "message"), "has changed");
    assert_file_text("late-1.txt", "corrected\n");
    assert_rows("d.db", "select * from t", "2027-01-02\n");
    assert_file_text("out.txt", "old\n");
    assert_int_equal(json_array_size(report_history("jobs.yaml", "j")), 1);
    assert_int_equal(list_length(list_files(".batchrun")), files);
}

TEST(a_stopped_run_has_only_finally)
{
    flow_job_write_steps(HOOKS, "{name: a, DO}");
    process_kill(flow_job_start_held((launch){0}, "a"), SIGINT);
    assert_ran("a finally ");
    assert_string_equal(report_text(given_to("finally"), "status"), "STOPPED");
}

TEST(a_run_that_is_killed_in_a_hook_repeats_the_hooks_and_no_step)
{
    flow_job_write_steps("on_success: " HOOK ",", "{name: a, DO}");
    process_kill(flow_job_start_held((launch){0}, "on_success"), SIGKILL);
    flow_job_release("on_success");
    assert_exit(RUN_J(), 0);
    assert_ran("a on_success on_success ");
}

TEST(hooks_may_be_any_tasklets_with_conditions_results_and_timeouts)
{
    flow_job_write_steps(
        "finally: [{name: slow, DO, timeout: 50ms}, {DO, when: 'steps.a.exit_code = 1'},"
        " {type: sql, database: d.db, sql: 'create table if not exists t (n); insert into t values "
        "(1)'},"
        " {run: [touch, 'code-${steps.a.exit_code}']}],",
        "{name: a, DO}");
    write_text("slow.hold", "");
    const outcome ended = RUN_J();
    assert_exit_saying(ended, 0, "j/finally/slow: it timed out", "raise `timeout`",
                       "does not change the job's outcome");
    assert_int_equal(text_count(ended.err, "same command") + text_count(ended.err, "resume"), 0);
    assert_int_equal(text_count(flow_job_ran(), "finally "), 0);
    assert_rows("d.db", "select count(*) from t", "1\n");
    assert_true(file_exists("code-0"));
}

TEST(a_nested_job_runs_its_own_hooks)
{
    flow_job_write("jobs: {j: {finally: {DO}, steps: [{name: n, job: k}, {name: z, DO}]},"
                   " k: {on_success: {DO}, on_failure: {DO}, steps: [{name: a, DO}]}}");
    flow_job_set_exit("a", 1);
    assert_exit(RUN_J(), 1);
    flow_job_set_exit("a", 0);
    assert_exit(RUN_J(), 0);
    assert_ran("n/a n/on_failure finally n/a n/on_success z finally ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(hooks_get_the_status_that_is_about_to_be_recorded),
        SCRATCH_TEST(a_failing_hook_is_reported_and_hides_no_result),
        SCRATCH_TEST(on_failure_tells_of_a_killed_run_when_it_is_found),
        SCRATCH_TEST(on_failure_tells_of_a_refused_resume),
        SCRATCH_TEST(on_failure_tells_of_a_completed_day_whose_input_has_changed),
        SCRATCH_TEST(a_stopped_run_has_only_finally),
        SCRATCH_TEST(a_run_that_is_killed_in_a_hook_repeats_the_hooks_and_no_step),
        SCRATCH_TEST(hooks_may_be_any_tasklets_with_conditions_results_and_timeouts),
        SCRATCH_TEST(a_nested_job_runs_its_own_hooks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
