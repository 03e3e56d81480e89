/* The keys that any step has, results between steps, and resumes that are refused. */
#include "support/flow_job.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#define SHELL(text) "tasklet: {type: command, shell: '" text "'}"
#define LOGIN SHELL("echo x >>logins; echo token=t$(wc -l <logins) >$BATCHRUN_RESULTS")
#define USE_TOKEN                                                                                  \
    "tasklet: {type: command, env: {T: '${steps.login.token}'}, shell: 'echo $T >>used; sh "       \
    "do.sh'}"
#define LOAD "reader: {type: csv, path: in.csv}, writer: {type: sqlite, database: d.db, table: t}"

TEST(a_result_survives_a_restart)
{
    flow_job_write_steps("", "{name: login, " LOGIN "}, {name: a, " USE_TOKEN "}");
    flow_job_set_exit("a", 1);
    assert_exit(RUN_J(), 1);
    flow_job_set_exit("a", 0);
    assert_exit(RUN_J(), 0);
    assert_file_text("used", "t1\nt1\n");
}

TEST(a_new_token_from_an_always_step_does_not_refuse_the_resume)
{
    flow_job_write_steps("", "{name: login, always: yes, " LOGIN "},"
                             "{name: a, " USE_TOKEN "}, {name: b, " USE_TOKEN "}");
    flow_job_set_exit("b", 1);
    assert_exit(RUN_J(), 1);
    flow_job_set_exit("b", 0);
    assert_string_equal(assert_exit(RUN_J(), 0).err, "");
    assert_file_text("used", "t1\nt1\nt2\n");
}

TEST(an_always_step_that_fails_holds_the_resume_unless_that_has_a_route)
{
    flow_job_write_steps("", "{name: a, DO, always: yes, on: {2: next}}, {name: b, DO},"
                             "{name: c, DO}");
    flow_job_set_exit("c", 1);
    assert_exit(RUN_J(), 1);
    flow_job_set_exit("a", 1);
    assert_exit_saying(RUN_J(), 1, "j/a");
    flow_job_set_exit("a", 2);
    flow_job_set_exit("c", 0);
    assert_exit(RUN_J(), 0);
    assert_ran("a b c a a c ");
}

TEST(a_missing_result_fails_the_step_that_needs_it)
{
    flow_job_write_steps("", "{name: login, DO}, {name: a, " USE_TOKEN "}");
    for (int run = 0; run < 2; run++) {
        assert_exit_saying(RUN_J(), 1, "j/a", "no result \"token\"");
        const json_t *const step = report_step(report_status("jobs.yaml", "j"), "a");
        assert_string_equal(report_text(step, "status"), "FAILED");
    }
    flow_job_write_steps("", "{name: login, DO}, {name: a, " USE_TOKEN ", on: {FAILED: b}},"
                             "{name: b, DO}");
    assert_exit(RUN_J(), 0);
    assert_ran("login b ");
}

TEST(a_step_that_is_redone_gives_its_new_results)
{
    flow_job_write(
        "jobs: {j: {steps: [{name: a, reader: {type: lines, path: in.txt},"
        " writer: {type: lines, path: out.txt}},"
        " {name: n, job: k, params: {v: '${steps.a.read}'}}]},"
        " k: {params: {v: {type: int}}, steps: [{name: b, " SHELL("echo $v >v; sh do.sh") "}]}}");
    write_text("in.txt", "1\n");
    flow_job_set_exit("b", 1);
    assert_exit(RUN_J(), 1);
    write_text("in.txt", "3\n4\n");
    flow_job_set_exit("b", 0);
    assert_exit_saying(RUN_J(), 0, "its input has changed");
    assert_file_text("v", "2\n");
}

TEST(start_limit_counts_killed_starts_too)
{
    flow_job_write_steps("", "{name: a, DO, start_limit: 2}");
    process_kill(flow_job_start_held((launch){0}, "a"), SIGKILL);
    flow_job_release("a");
    flow_job_set_exit("a", 1);
    assert_exit(RUN_J(), 1);
    flow_job_set_exit("a", 0);
    assert_exit_saying(RUN_J(), 2, "j/a", "start_limit");
    assert_exit_saying(RUN_J(), 2, "j/a", "start_limit");
    assert_ran("a a ");
    assert_exit(RUN_J("--fresh"), 0);
    assert_ran("a ");
}

TEST(start_limit_holds_for_a_step_that_commits_nothing)
{
    flow_job_write_steps("params: {day: {type: date, default: 2027-01-01}},",
                         "{name: a, " LOAD ", start_limit: 1}");
    assert_exit(RUN_J(), 1);
    assert_exit_saying(RUN_J(), 2, "start_limit");
}

TEST(a_timeout_fails_the_step_and_can_be_routed)
{
    write_text("a.hold", "");
    flow_job_write_steps("", "{name: a, DO, timeout: 50ms}");
    assert_exit_saying(RUN_J(), 1, "j/a: it timed out");
    flow_job_write_steps("", "{name: a, DO, timeout: 50ms, on: {FAILED: b}}, {name: b, DO}");
    assert_exit_saying(RUN_J(), 0, "j/a: it timed out");
    assert_contains(flow_job_ran(), "b ");
}

TEST(a_signal_stops_a_step_that_has_a_timeout_and_takes_no_route)
{
    flow_job_write_steps("", "{name: a, DO, timeout: 1h, on: {'*': b}}, {name: b, DO}");
    assert_int_equal(process_kill(flow_job_start_held((launch){0}, "a"), SIGTERM).signal, SIGTERM);
    flow_job_release("a");
    assert_exit(RUN_J(), 0);
    assert_ran("a a b ");
}

TEST(a_tasklet_is_retried_before_its_route_is_taken)
{
    flow_job_write_steps("", "{name: a, DO, retry: {attempts: 3, delay: 1ms}, on: {FAILED: b}},"
                             "{name: b, DO}");
    flow_job_set_exit("a", 1);
    assert_exit_saying(RUN_J(), 0, "after 3 attempts");
    assert_ran("a a a b ");
}

TEST(a_resume_that_would_repeat_a_completed_step_is_refused)
{
    flow_job_write_steps("", "{name: a, " LOAD "}, {name: b, DO}, {name: c, DO}");
    write_text("in.csv", "n\n1\n");
    flow_job_set_exit("c", 1);
    assert_exit(RUN_J(), 1);
    flow_job_set_exit("c", 0);
    write_text("in.csv", "n\n2\n");
    assert_exit_saying(RUN_J(), 2, "j/a", "its input has changed", "1 rows");
    assert_exit_saying(RUN_J("--fresh"), 2, "1 committed rows stay", "--force");
    write_text("in.csv", "n\n1\n");
    flow_job_write_steps("", "{name: a, " LOAD "}, {name: b, " SHELL(":") "}, {name: c, DO}");
    assert_exit_saying(RUN_J(), 2, "its definition has changed", "\"b\" would be run a second");
    flow_job_write_steps("", "{name: z, " LOAD "}, {name: b, DO}, {name: c, DO}");
    assert_exit_saying(RUN_J(), 2, "the job's steps have changed");
    flow_job_write_steps("", "{name: a, " LOAD "}, {name: b, DO}, {name: c, DO}");
    assert_exit(RUN_J(), 0);
    assert_ran("b c c ");
    assert_rows("d.db", "select n from t", "1\n");
}

TEST(a_job_of_2000_steps_resumes_at_its_last)
{
    enum { STEPS = SANITIZED ? 200 : 2000 };
    flow_job_write("jobs:\n j:\n  steps:");
    for (int i = 1; i < STEPS; i++)
        append_text("jobs.yaml", text_format("  - {name: s%d, reader: {type: lines, path: f%d},"
                                             " writer: {type: lines, path: f%d}}\n",
                                             i, i - 1, i));
    append_text("jobs.yaml", "  - {name: last, tasklet: *do}\n");
    write_text("f0", "x\n");
    flow_job_set_exit("last", 1);
    assert_exit(RUN_WITH(fault_launch((fault){0}), "jobs.yaml", "j"), 1);
    flow_job_set_exit("last", 0);
    assert_string_equal(assert_exit(RUN_J(), 0).err, "");
    assert_file_text(text_format("f%d", STEPS - 1), "x\n");
    assert_ran("last last ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_result_survives_a_restart),
        SCRATCH_TEST(a_new_token_from_an_always_step_does_not_refuse_the_resume),
        SCRATCH_TEST(an_always_step_that_fails_holds_the_resume_unless_that_has_a_route),
        SCRATCH_TEST(a_missing_result_fails_the_step_that_needs_it),
        SCRATCH_TEST(a_step_that_is_redone_gives_its_new_results),
        SCRATCH_TEST(start_limit_counts_killed_starts_too),
        SCRATCH_TEST(start_limit_holds_for_a_step_that_commits_nothing),
        SCRATCH_TEST(a_timeout_fails_the_step_and_can_be_routed),
        SCRATCH_TEST(a_signal_stops_a_step_that_has_a_timeout_and_takes_no_route),
        SCRATCH_TEST(a_tasklet_is_retried_before_its_route_is_taken),
        SCRATCH_TEST(a_resume_that_would_repeat_a_completed_step_is_refused),
        SCRATCH_TEST(a_job_of_2000_steps_resumes_at_its_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
