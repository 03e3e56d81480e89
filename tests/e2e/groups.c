/* Parallel groups, and jobs as steps. */
#include "support/flow_job.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#define GROUP "name: g, parallel: [{name: a, DO}, {name: b, DO}, {name: c, DO}]"
#define FAILING_JOB                                                                                \
    "k: {steps: [{name: a, DO}, {name: b, DO, on: {FAILED: c, '*': end}},"                         \
    " {name: c, DO, on: {'*': fail}}]}"

TEST(members_run_at_once_and_the_next_step_waits_for_all)
{
    flow_job_write_steps("", "{" GROUP "}, {name: z, DO}");
    write_text("a.hold", "");
    write_text("b.hold", "");
    process *const running = flow_job_start_held((launch){0}, "c");
    WAIT_UNTIL(file_exists("a.held") && file_exists("b.held"));
    assert_int_equal(text_count(flow_job_ran(), "z"), 0);
    flow_job_release("a");
    flow_job_release("b");
    flow_job_release("c");
    assert_string_equal(assert_exit(process_wait(running), 0).err, "");
    assert_ran("z ");
}

TEST(a_failed_member_lets_the_others_finish_and_alone_runs_again)
{
    flow_job_write_steps("", "{" GROUP ", threads: 1, on: {FAILED: z, '*': end}},"
                             "{name: z, DO, on: {'*': fail}}");
    flow_job_set_exit("b", 7);
    assert_exit_saying(RUN_J(), 1, "batchrun: j/b: sh exited with code 7");
    assert_ran("a b c z ");
    flow_job_set_exit("b", 0);
    assert_exit(RUN_J(), 0);
    assert_ran("b ");
}

TEST(every_failed_member_is_told_of_once)
{
    flow_job_write_steps("", "{" GROUP "}");
    flow_job_set_exit("a", 1);
    flow_job_set_exit("c", 1);
    const char *const said = assert_exit(RUN_J(), 1).err;
    assert_int_equal(text_count(said, "j/a: "), 1);
    assert_int_equal(text_count(said, "j/c: "), 1);
    assert_contains(report_text(report_status("jobs.yaml", "j"), "message"), "j/a: ");
}

TEST(a_timeout_on_a_group_ends_its_members)
{
    write_text("a.hold", "");
    outcome ended;
    int milliseconds = 50;
    do {
        remove_tree(".batchrun");
        flow_job_write_steps("", text_format("{" GROUP ", timeout: %dms}", milliseconds *= 2));
        ended = RUN_J();
    } while (!file_exists("a.held") && milliseconds < 30000);
    assert_exit_saying(ended, 1, "j/a: it timed out");
}

TEST(a_group_that_has_begun_goes_on_whatever_its_condition_says)
{
    flow_job_write_steps("params: {go: {type: bool, default: no, identifying: no}},",
                         "{" GROUP ", threads: 1, when: go}");
    assert_exit(RUN_J(), 0);
    assert_ran("");
    flow_job_set_exit("b", 1);
    assert_exit(RUN_J("go=yes"), 1);
    flow_job_set_exit("b", 0);
    assert_exit(RUN_J(), 0);
    assert_ran("a b c b ");
}

TEST(members_load_one_database_together)
{
    flow_job_write_steps(
        "", "{name: g, parallel: ["
            "{name: a, reader: &r {type: csv, path: in.csv}, chunk: 100, checkpoint: chunk,"
            " writer: {type: sqlite, database: d.db, table: a}},"
            "{name: b, reader: *r, chunk: 100, checkpoint: chunk,"
            " writer: {type: sqlite, database: d.db, table: b}}]}");
    write_text("in.csv", text_format("n\n%s", text_repeat("1\n", 2000)));
    assert_exit(RUN_J(), 0);
    assert_rows("d.db", "select count(*) from a union all select count(*) from b", "2000\n2000\n");
}

TEST(a_changed_input_redoes_only_its_own_member)
{
    flow_job_write_steps("", "{name: g, threads: 1, parallel: [{name: a, reader: {type: lines,"
                             " path: in}, writer: {type: lines, path: out}}, {name: b, DO}]},"
                             "{name: z, DO}");
    write_text("in", "old\n");
    flow_job_set_exit("z", 1);
    assert_exit(RUN_J(), 1);
    write_text("in", "new\n");
    flow_job_set_exit("z", 0);
    assert_exit_saying(RUN_J(), 0, "j/a: its input has changed");
    assert_file_text("out", "new\n");
    assert_ran("b z z ");
}

TEST(a_job_runs_as_steps_of_the_same_instance)
{
    flow_job_write(
        "jobs: {j: {params: {v: {default: x}}, steps: ["
        "{name: one, job: k, params: {v: '${v}1'}}, {name: two, job: k}]},"
        "k: {params: {v: {default: y}}, steps: [{name: a, DO}, {name: b, tasklet:"
        " {type: command, shell: 'echo $BATCHRUN_JOB $BATCHRUN_INSTANCE $v >>seen'}}]}}");
    assert_exit(RUN_J(), 0);
    assert_ran("one/a two/a ");
    assert_file_text("seen", "j 1 x1\nj 1 y\n");
    assert_non_null(report_step(report_status("jobs.yaml", "j"), "two/b"));
    assert_null(report_status("jobs.yaml", "k"));
}

TEST(a_nested_jobs_parameters_are_checked_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"", "needs the parameter n"}, {"n: x", "is not an int"}, {"n: 1, m: 1", "no parameter"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        flow_job_write(
            text_format("jobs: {j: {steps: [{name: a, DO}, {name: b, job: k, params: {%s}}]},"
                        " k: {params: {n: {type: int}}, steps: [{name: a, DO}]}}",
                        cases[i][0]));
        assert_exit_saying(RUN_J(), 2, cases[i][1]);
        assert_ran("");
    }
}

TEST(failure_routes_are_forgotten_at_every_level_even_after_a_kill)
{
    flow_job_write("jobs: {j: {steps: [{name: n, job: k, on: {FAILED: z, '*': end}},"
                   "{name: z, DO, on: {'*': fail}}]}, " FAILING_JOB "}");
    flow_job_set_exit("b", 1);
    process_kill(flow_job_start_held((launch){0}, "z"), SIGKILL);
    flow_job_release("z");
    assert_exit_saying(RUN_J(), 1, "batchrun: j/n/b: sh exited");
    assert_ran("n/a n/b n/c z z ");
    flow_job_set_exit("b", 0);
    assert_exit(RUN_J(), 0);
    assert_ran("n/b ");
}

TEST(a_stop_route_in_a_nested_job_pauses_the_outer_one)
{
    flow_job_write("jobs: {j: {steps: [{name: g, parallel: [{name: n, job: k}]}, {name: z, DO}]},"
                   " k: {steps: [{name: a, DO, on: {COMPLETED: stop}}, {name: b, DO}]}}");
    assert_exit(RUN_J(), 4);
    assert_ran("n/a ");
    assert_exit(RUN_J(), 0);
    assert_ran("n/b z ");
}

TEST(a_resume_keeps_the_work_of_a_nested_job_that_uses_results)
{
    flow_job_write("jobs: {j: {steps: [{name: s, DO},"
                   " {name: n, job: k, params: {v: '${steps.s.exit_code}'}}]},"
                   " k: {params: {v: {}}, steps: [{name: g, threads: 1, parallel: ["
                   "{name: a, reader: {type: lines, path: in}, writer: {type: lines, path: out}},"
                   "{name: b, reader: {type: csv, path: in.csv, columns: {n: int}}, chunk: 1,"
                   " writer: {type: sqlite, database: d.db, table: t}}]}]}}");
    write_text("in", "old\n");
    write_text("in.csv", "n\n1\nx\n");
    assert_exit(RUN_J(), 1);
    write_text("in", "new\n");
    write_text("in.csv", "n\n1\n2\n");
    assert_exit(RUN_J(), 0);
    assert_file_text("out", "new\n");
    assert_rows("d.db", "select n from t", "1\n2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(members_run_at_once_and_the_next_step_waits_for_all),
        SCRATCH_TEST(a_failed_member_lets_the_others_finish_and_alone_runs_again),
        SCRATCH_TEST(every_failed_member_is_told_of_once),
        SCRATCH_TEST(a_timeout_on_a_group_ends_its_members),
        SCRATCH_TEST(a_group_that_has_begun_goes_on_whatever_its_condition_says),
        SCRATCH_TEST(members_load_one_database_together),
        SCRATCH_TEST(a_changed_input_redoes_only_its_own_member),
        SCRATCH_TEST(a_job_runs_as_steps_of_the_same_instance),
        SCRATCH_TEST(a_nested_jobs_parameters_are_checked_before_anything_runs),
        SCRATCH_TEST(failure_routes_are_forgotten_at_every_level_even_after_a_kill),
        SCRATCH_TEST(a_stop_route_in_a_nested_job_pauses_the_outer_one),
        SCRATCH_TEST(a_resume_keeps_the_work_of_a_nested_job_that_uses_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
