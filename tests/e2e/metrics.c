/* The metrics of `status --format prometheus` and of /metrics. */
#include "support/dashboard.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define JOB(name) "file=\"jobs.yaml\",job_name=\"" name "\""

static const char *metrics_of(const char *file)
{
    return assert_exit(RUN("status", file, "--format", "prometheus"), 0).out;
}

static int64_t sample(const char *text, const char *series)
{
    const char *const start = text_format("\nbatchrun_%s ", series);
    assert_contains(text, start);
    assert_int_equal(text_count(text, start), 1);
    return strtoll(strstr(text, start) + strlen(start), NULL, 10);
}

TEST(they_tell_each_jobs_results_and_each_queues_depth)
{
    const time_t before = time(NULL);
    dashboard_make_history();
    const char *const text = metrics_of("jobs.yaml");
    assert_in_range(sample(text, "job_last_success_timestamp_seconds{" JOB("load") "}"), before,
                    time(NULL) + 1);
    assert_int_equal(sample(text, "job_last_success_timestamp_seconds{" JOB("broken") "}"), 0);
    assert_in_range(sample(text, "job_last_duration_seconds{" JOB("load") "}"), 0,
                    time(NULL) + 1 - before);
    assert_int_equal(sample(text, "job_last_status{" JOB("broken") ",status=\"FAILED\"}"), 1);
    assert_int_equal(sample(text, "job_last_status{" JOB("broken") ",status=\"COMPLETED\"}"), 0);
    assert_int_equal(sample(text, "job_last_status{" JOB("idle") ",status=\"COMPLETED\"}"), 0);
    assert_int_equal(sample(text, "job_unfinished_instances{" JOB("broken") "}"), 1);
    assert_int_equal(sample(text, "job_needs_attention{" JOB("drain") "}"), 1);
    assert_int_equal(sample(text, "job_needs_attention{" JOB("load") "}"), 0);
    assert_int_equal(sample(text, "job_next_run_timestamp_seconds{" JOB("idle") "}") % 86400, 9000);
    assert_int_equal(sample(text, "step_records{" JOB("load") ",step=\"import\",kind=\"read\"}"),
                     4);
    assert_int_equal(sample(text, "queue_items{file=\"jobs.yaml\",queue=\"mail\",state=\"dead\"}"),
                     1);
}

TEST(the_server_gives_the_same)
{
    const launch how = {.environment = LIST("BATCHRUN_NOW=2031-05-06T12:00Z")};
    dashboard_make_history();
    const dashboard_reply reply = dashboard_get(dashboard_start(how, ""), "/metrics");
    assert_contains(reply.head, "Content-Type: text/plain; version=0.0.4");
    assert_string_equal(reply.body,
                        RUN_WITH(how, "status", "jobs.yaml", "--format", "prometheus").out);
}

TEST(a_job_counts_as_running_only_while_it_lives)
{
    write_text("jobs.yaml",
               "jobs: {nap: {steps: [{name: a, tasklet: {type: command, run: [sleep, 60]}}]}}");
    process *const job = START("jobs.yaml", "nap");
    WAIT_UNTIL(sample(metrics_of("jobs.yaml"), "job_running{" JOB("nap") "}") == 1);
    assert_int_equal(sample(metrics_of("jobs.yaml"), "job_unfinished_instances{" JOB("nap") "}"),
                     0);
    process_kill(job, SIGKILL);
    WAIT_UNTIL(sample(metrics_of("jobs.yaml"), "job_running{" JOB("nap") "}") == 0);
    assert_int_equal(sample(metrics_of("jobs.yaml"), "job_unfinished_instances{" JOB("nap") "}"),
                     1);
}

TEST(labels_are_escaped_and_always_utf8)
{
    static const char name[] = "a\"b\\c\nd\xff.yaml";
    write_text(name, "jobs: {nap: {steps: [{name: a, tasklet: {type: command, run: [a]}}]}}");
    assert_contains(metrics_of(name),
                    "{file=\"a\\\"b\\\\c\\nd\xEF\xBF\xBD.yaml\",job_name=\"nap\"} 0");
}

TEST(wrong_uses_of_the_option_are_refused)
{
    jobs_copy_built_in();
    assert_exit_saying(RUN("status", "jobs.yaml", "--format", "xml"), 2, "--format prometheus");
    assert_exit_saying(RUN("status", "jobs.yaml", "--format", "prometheus", "--json"), 2,
                       "neither");
    assert_exit_saying(RUN("list", "jobs.yaml", "--format", "prometheus"), 2, "option of status");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(they_tell_each_jobs_results_and_each_queues_depth),
        SCRATCH_TEST(the_server_gives_the_same),
        SCRATCH_TEST(a_job_counts_as_running_only_while_it_lives),
        SCRATCH_TEST(labels_are_escaped_and_always_utf8),
        SCRATCH_TEST(wrong_uses_of_the_option_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
