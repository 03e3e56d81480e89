/* What the dashboard's views hold. */
#include "support/dashboard.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *item_of(const json_t *object, const char *key, size_t index)
{
    json_t *const item = json_array_get(json_object_get(object, key), index);
    if (!item)
        FAIL("%s has no item %zu", key, index);
    return item;
}

static size_t length_of(const json_t *object, const char *key)
{
    assert_true(json_is_array(json_object_get(object, key)));
    return json_array_size(json_object_get(object, key));
}

static json_t *rejects_of(dashboard site, int execution)
{
    const json_t *const view = dashboard_json(site, text_format("/api/execution?id=%d", execution));
    return json_object_get(item_of(view, "steps", 0), "rejects");
}

TEST(the_overview_has_each_jobs_result_attention_and_next_run)
{
    dashboard_make_history();
    const dashboard site =
        dashboard_start((launch){.environment = LIST("BATCHRUN_NOW=2031-05-06T12:00Z")}, "");
    const json_t *const view = dashboard_json(site, "/api/jobs");
    assert_string_equal(report_text(item_of(view, "jobs", 0), "status"), "COMPLETED");
    assert_null(json_object_get(item_of(view, "jobs", 0), "attention"));
    assert_int_equal(length_of(item_of(view, "jobs", 0), "recent"), 1);
    assert_string_equal(report_text(item_of(view, "jobs", 1), "status"), "FAILED");
    assert_int_equal(length_of(item_of(view, "jobs", 1), "last_success"), 0);
    assert_string_equal(json_string_value(item_of(item_of(view, "jobs", 2), "attention", 0)),
                        "queue \"mail\" has 1 dead item");
    assert_contains(report_text(json_object_get(item_of(view, "jobs", 3), "schedule"), "next"),
                    "2031-05-07T02:30:00");
    const json_t *const queue = dashboard_json(site, "/api/queue?name=mail");
    assert_int_equal(report_number(queue, "waiting"), 1);
    assert_string_equal(report_text(item_of(queue, "dead_items", 0), "key"), "key " MARKUP);
    assert_int_equal(process_kill(site.running, SIGTERM).signal, SIGTERM);
}

TEST(an_execution_has_its_flow_counters_and_rejects)
{
    dashboard_make_history();
    const dashboard site = dashboard_start((launch){0}, "");
    const json_t *const view = dashboard_json(site, "/api/execution?id=1");
    assert_string_equal(report_counters(view),
                        "import COMPLETED read=4 filtered=1 skipped=1 written=2\n");
    assert_int_equal(report_number(item_of(view, "steps", 0), "bytes_total"),
                     size_of_file("in.csv"));
    assert_string_equal(report_text(item_of(item_of(view, "flow", 0), "components", 1), "type"),
                        "filter");
    const json_t *const rejects = rejects_of(site, 1);
    assert_true(json_is_null(json_object_get(rejects, "note")));
    assert_int_equal(report_number(item_of(rejects, "records", 0), "line"), 3);
    assert_contains(report_text(item_of(rejects, "records", 0), "raw"), "2," MARKUP);
}

TEST(rejects_are_bounded_and_come_only_from_a_file_of_rejects)
{
    dashboard_make_history();
    write_text("in.csv", text_format("id,amount\n1,%s\n%s", text_repeat("x", 50000),
                                     text_repeat("2,y\n", 500)));
    assert_exit(RUN("jobs.yaml", "load", "rejects=many.jsonl.gz"), 0);
    const dashboard site = dashboard_start((launch){0}, "");
    const json_t *const many = rejects_of(site, 4);
    assert_int_equal(length_of(many, "records"), 20);
    assert_int_equal(strlen(report_text(item_of(many, "records", 0), "raw")), 1003);

    assert_exit(run_shell("touch -d tomorrow rejects.jsonl"), 0);
    assert_contains(report_text(rejects_of(site, 1), "note"), "has changed since");
    write_text("rejects.jsonl", "private\n{\"private\": 1}\n");
    assert_null(strstr(dashboard_get(site, "/api/execution?id=1").body, "private"));
    MUST(!unlink("rejects.jsonl") && !mkfifo("rejects.jsonl", 0600));
    assert_contains(report_text(rejects_of(site, 1), "note"), "not a regular file");
}

TEST(history_comes_a_page_at_a_time_newest_first)
{
    dashboard_make_history();
    sqlite_file_run(".batchrun/state.db",
                    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 99)"
                    " INSERT INTO executions (instance, file, job, params, status, started, ended)"
                    " SELECT 1, 'jobs.yaml', 'load', x'', 'COMPLETED', 1000000, 2000000 FROM n");
    const dashboard site = dashboard_start((launch){0}, "");
    const json_t *const newest = dashboard_json(site, "/api/job?name=load");
    assert_int_equal(length_of(newest, "recent"), 30);
    json_t *const outline = json_loads("[102, \"COMPLETED\", false, 1, 2]", 0, NULL);
    assert_true(json_equal(item_of(newest, "recent", 0), outline));
    json_decref(outline);
    assert_int_equal(length_of(newest, "history"), 50);
    assert_int_equal(report_number(item_of(newest, "history", 0), "execution"), 102);
    assert_true(json_is_true(json_object_get(newest, "has_older")));
    const json_t *const older = dashboard_json(site, "/api/job?name=load&before=53");
    assert_int_equal(report_number(item_of(older, "history", 0), "execution"), 52);
    assert_int_equal(report_number(item_of(older, "history", 49), "execution"), 1);
    assert_true(json_is_false(json_object_get(older, "has_older")));
}

static const json_t *running_step(dashboard site)
{
    const json_t *const job = item_of(dashboard_json(site, "/api/jobs"), "jobs", 0);
    return report_step(json_array_get(json_object_get(job, "running"), 0), "copy");
}

TEST(a_running_step_shows_its_progress_until_it_is_killed)
{
    write_text("jobs.yaml", "jobs:\n  slow:\n    steps:\n      - name: copy\n"
                            "        threads: 1\n        chunk: 1\n        checkpoint: chunk\n"
                            "        reader: {type: lines, path: in.txt}\n"
                            "        processors: [{type: command, shell: \"sleep 0.1; cat\"}]\n"
                            "        writer: {type: lines, path: out.txt}\n");
    write_text("in.txt", text_repeat("123456789\n", 5000));
    const dashboard site = dashboard_start((launch){0}, "");
    assert_null(running_step(site));
    assert_false(file_exists(".batchrun"));
    process *const job = START("jobs.yaml", "slow");
    WAIT_UNTIL(json_integer_value(json_object_get(running_step(site), "read")) >= 3);
    const json_t *const step = running_step(site);
    assert_int_equal(report_number(step, "bytes_total"), 50000);
    assert_in_range(report_number(step, "bytes_done"), 10, 10 * report_number(step, "read"));
    process_kill(job, SIGKILL);
    /* A child that the job was just starting holds its lock for a moment longer. */
    WAIT_UNTIL(!running_step(site));
    assert_true(
        json_is_true(json_object_get(dashboard_json(site, "/api/job?name=slow"), "killed")));
}

TEST(a_changed_job_file_is_followed_and_a_broken_one_leaves_the_last)
{
    dashboard_make_history();
    const dashboard site = dashboard_start((launch){0}, "");
    assert_int_equal(length_of(dashboard_json(site, "/api/jobs"), "jobs"), 4);
    write_text("jobs.yaml", "jobs: {new: {stepz: []}}");
    assert_int_equal(length_of(dashboard_json(site, "/api/jobs"), "jobs"), 4);
    assert_true(json_is_true(json_object_get(dashboard_json(site, "/api/jobs"), "file_broken")));
    assert_int_equal(text_count(read_text("serve.log"), "\"stepz\""), 1);
    write_text("jobs.yaml",
               "jobs: {new: {steps: [{name: a, tasklet: {type: command, run: [a]}}]}}");
    const json_t *const view = dashboard_json(site, "/api/jobs");
    assert_string_equal(report_text(item_of(view, "jobs", 0), "job"), "new");
    assert_true(json_is_false(json_object_get(view, "file_broken")));
    assert_int_equal(length_of(dashboard_json(site, "/api/execution?id=1"), "flow"), 0);
}

TEST(secrets_are_in_no_answer)
{
    write_text(
        "jobs.yaml",
        "jobs:\n  use:\n    params:\n"
        "      typed: {type: text, secret: true}\n"
        "      kept: {type: text, secret: true, file: kept.txt}\n"
        "    steps:\n"
        "      - name: load\n"
        "        reader: {type: csv, path: in.csv, columns: {n: int}}\n"
        "        writer: {type: discard}\n"
        "        skip: {limit: 5, rejects: rejects.jsonl}\n"
        "      - name: send\n"
        "        reader: {type: queue, queue: mail, format: text}\n"
        "        writer: {type: handler, shell: 'echo $typed >&2; exit 65', permanent: 65}\n");
    write_text("kept.txt", "swordfish-kept\n");
    write_text("in.csv", "n\nswordfish-kept\n");
    assert_exit(RUN("enqueue", "jobs.yaml", "mail", "a", "swordfish-kept"), 0);
    assert_exit(RUN("jobs.yaml", "use", "typed=swordfish-typed"), 1);
    const dashboard site = dashboard_start((launch){0}, "");
    assert_contains(report_text(item_of(rejects_of(site, 1), "records", 0), "raw"), "***");
    assert_contains(dashboard_get(site, "/api/queue?name=mail").body, "\"payload\":\"***\"");
    for (const char *const *target = LIST("/api/jobs", "/api/job?name=use", "/api/execution?id=1",
                                          "/api/queue?name=mail", "/metrics");
         *target; target++) {
        const dashboard_reply reply = dashboard_get(site, *target);
        assert_int_equal(reply.status, 200);
        assert_null(strstr(reply.body, "swordfish"));
    }
}

TEST(a_damaged_state_is_an_error_that_passes)
{
    dashboard_make_history();
    const dashboard site = dashboard_start((launch){0}, "");
    copy_file(".batchrun/state.db", "good.db");
    write_text(".batchrun/state.db", text_repeat("not a database ", 100));
    assert_int_equal(dashboard_get(site, "/metrics").status, 503);
    assert_contains(dashboard_get(site, "/api/jobs").body, "is damaged");
    copy_file("good.db", ".batchrun/state.db");
    assert_int_equal(dashboard_get(site, "/api/jobs").status, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_overview_has_each_jobs_result_attention_and_next_run),
        SCRATCH_TEST(an_execution_has_its_flow_counters_and_rejects),
        SCRATCH_TEST(rejects_are_bounded_and_come_only_from_a_file_of_rejects),
        SCRATCH_TEST(history_comes_a_page_at_a_time_newest_first),
        SCRATCH_TEST(a_running_step_shows_its_progress_until_it_is_killed),
        SCRATCH_TEST(a_changed_job_file_is_followed_and_a_broken_one_leaves_the_last),
        SCRATCH_TEST(secrets_are_in_no_answer),
        SCRATCH_TEST(a_damaged_state_is_an_error_that_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
