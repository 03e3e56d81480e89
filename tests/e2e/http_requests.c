/* The http writer and the http tasklet. */
#include "support/one_step.h"
#include "support/support.h"
#include "support/web_server.h"

#include "base/clock.h"
#include "support/queue_jobs.h"

#include <stdlib.h>
#include <string.h>

#define QUICKLY "retry: {attempts: 3, delay: 1ms}"
#define CUT_SHORT 1

/* Answers with each status in turn, and then always with 200. */
static bool follow_script(web_request *request, void *argument)
{
    const int *status = argument;
    for (unsigned i = 0; *status && i < request->number; i++)
        status++;
    if (*status == CUT_SHORT) {
        (void)(web_send_head(request, 200, "Content-Length: 99\r\n") &&
               web_send_body(request, text_slice("half")));
        return false;
    }
    return web_reply(request, *status ? *status : 200, *status == 429 ? "Retry-After: 1\r\n" : "",
                     "the reply");
}

#define SCRIPTED(...)                                                                              \
    web_start(follow_script,                                                                       \
              arena_copy(test_pool(), (int[]){__VA_ARGS__, 0}, sizeof(int[]){__VA_ARGS__, 0}))

static const char *key_of(const web_request *request)
{
    const char *const header = strstr(request->head, "Idempotency-Key: ");
    assert_non_null(header);
    return arena_copy(test_pool(), header, strcspn(header, "\r"));
}

static const char *bodies_of(const web_request *const *requests)
{
    const char *text = "";
    for (; *requests; requests++)
        text = text_format("%s%s|", text, (*requests)->body.data);
    return text;
}

static outcome send_records(const web_server *server, const char *options, const char *more)
{
    write_text("in.csv", "n\n1\n2\n3\n4\n5\n");
    one_step_write(
        "type: csv, path: in.csv, columns: {n: int}",
        text_format("type: http, url: '%s', batch: 2, %s", web_url(server, "/in"), options), more);
    return RUN("job.yaml", "step");
}

TEST(batches_go_in_order_as_arrays_or_as_lines)
{
    web_server *const server = SCRIPTED(200);
    assert_exit(send_records(server, "", "chunk: 3"), 0);
    const web_request *const *requests = web_take_requests(server);
    assert_string_equal(bodies_of(requests),
                        "[{\"n\":1},{\"n\":2}]|[{\"n\":3},{\"n\":4}]|[{\"n\":5}]|");
    assert_contains(requests[0]->head, "POST /in ");
    assert_contains(requests[0]->head, "Content-Type: application/json\r\n");
    assert_string_not_equal(key_of(requests[0]), key_of(requests[1]));

    assert_exit(
        send_records(server, "format: jsonl, method: put, headers: {content-type: a/b}", ""), 0);
    requests = web_take_requests(server);
    assert_string_equal(bodies_of(requests),
                        "{\"n\":1}\n{\"n\":2}\n|{\"n\":3}\n{\"n\":4}\n|{\"n\":5}\n|");
    assert_contains(requests[0]->head, "PUT /in ");
    assert_contains(requests[0]->head, "content-type: a/b\r\n");
    assert_null(strstr(requests[0]->head, "Content-Type"));
}

TEST(a_batch_that_is_sent_again_has_the_same_records_and_key)
{
    web_server *const server = SCRIPTED(200, 503, 422);
    assert_exit_saying(send_records(server, "", QUICKLY ", chunk: 1"), 1, "POST", "422",
                       "the reply");
    assert_exit(send_records(server, "", QUICKLY ", chunk: 1"), 0);
    const web_request *const *const requests = web_take_requests(server);
    assert_string_equal(bodies_of(requests + 3), "[{\"n\":3},{\"n\":4}]|[{\"n\":5}]|");
    for (size_t i = 1; i < 3; i++) {
        assert_string_equal(requests[i]->body.data, requests[3]->body.data);
        assert_string_equal(key_of(requests[i]), key_of(requests[3]));
    }
}

TEST(each_request_has_the_steps_attempts)
{
    assert_exit(send_records(SCRIPTED(500, 500, 200, 502, 502, 200, 503, 503), "", QUICKLY), 0);
    web_server *const server = SCRIPTED(500, 500, 500, 500);
    assert_exit_saying(send_records(server, "", QUICKLY), 1, "after 3 attempts", "500");
    assert_null(web_take_requests(server)[3]);
}

static bool refuse_the_third(web_request *request, void *status)
{
    return web_reply(request, strstr(request->body.data, "k2") ? *(int *)status : 200, "", "why");
}

static outcome drain_to(const web_server *server, int batch)
{
    write_text("jobs.yaml",
               text_format("jobs: {j: {steps: [{name: s, retry: {attempts: 2, delay: 1ms},\n"
                           "  reader: {type: queue, queue: q, retry: {attempts: 1}},\n"
                           "  writer: {type: http, url: '%s', batch: %d}}]}}\n",
                           web_url(server, "/"), batch));
    return RUN("jobs.yaml", "j");
}

static void enqueue_four(const web_server *server)
{
    assert_exit(drain_to(server, 1), 0);
    assert_exit(
        run_shell("printf '{\"key\":\"k%%s\"}\\n' 0 1 2 3 | batchrun enqueue jobs.yaml q -"), 0);
}

TEST(an_item_that_the_server_refuses_dies_alone)
{
    static int status = 422;
    web_server *const server = web_start(refuse_the_third, &status);
    enqueue_four(server);
    assert_exit_saying(drain_to(server, 9), 1, "1 item of queue");
    assert_counts("q", "waiting 0, running 0, retrying 0, dead 1, coalesced 0");
    const char *const dead = RUN("queue", "jobs.yaml", "q", "dead").out;
    assert_contains(dead, "k2: ");
    assert_contains(dead, "answers 422: why");
    const web_request *const *const requests = web_take_requests(server);
    const char *taken = "";
    for (size_t i = 0; requests[i]; i++)
        if (!strstr(requests[i]->body.data, "k2"))
            taken = text_format("%s%s", taken, requests[i]->body.data);
    assert_int_equal(text_count(taken, "\"key\""), 3);
    for (const char *const *key = LIST("k0", "k1", "k3"); *key; key++)
        assert_contains(taken, *key);
}

TEST(a_servers_error_costs_an_attempt_only_where_items_go_one_by_one)
{
    static int status = 500;
    web_server *const server = web_start(refuse_the_third, &status);
    enqueue_four(server);
    assert_exit_saying(drain_to(server, 9), 1, "500");
    assert_int_equal(queue_figure("q", "dead"), 0);
    assert_exit_saying(drain_to(server, 1), 1, "1 item of queue");
    assert_counts("q", "waiting 0, running 0, retrying 0, dead 1, coalesced 0");
}

TEST(items_that_are_sent_again_after_an_outage_keep_their_keys)
{
    web_server *const server = SCRIPTED(503, 503);
    enqueue_four(server);
    assert_exit_saying(drain_to(server, 1), 1, "503");
    assert_exit(drain_to(server, 1), 0);
    const web_request *const *const requests = web_take_requests(server);
    assert_string_equal(requests[2]->body.data, requests[0]->body.data);
    assert_string_equal(key_of(requests[2]), key_of(requests[0]));
}

TEST(the_rate_and_retry_after_hold_requests_back)
{
    web_server *const server = SCRIPTED(429);
    assert_exit(send_records(server, "rate: 10", ""), 0);
    const web_request *const *const requests = web_take_requests(server);
    assert_true(requests[1]->arrived - requests[0]->arrived >= SECOND);
    assert_true(requests[3]->arrived - requests[0]->arrived >= SECOND + 200 * MILLISECOND);
}

TEST(a_header_stays_one_line_and_is_never_quoted)
{
    web_server *const server = SCRIPTED(200);
    for (const char *const *options = LIST("headers: {X-Key: \"hunter2\\r\\nOther: 1\"}",
                                           "headers: ['X-Key: hunter2']", "method: 'GET /hunter2'");
         *options; options++)
        assert_int_equal(
            text_count(assert_exit(send_records(server, *options, ""), 2).err, "hunter"), 0);
    assert_null(*web_take_requests(server));
}

static outcome run_tasklet(const web_server *server, const char *options)
{
    write_text("job.yaml", text_format("jobs: {ask: {steps: [{name: it, " QUICKLY ",\n"
                                       "  tasklet: {type: http, url: '%s', %s}}]}}\n",
                                       web_url(server, "/a b"), options));
    return RUN("job.yaml", "ask", "--json");
}

static const char *status_code_of(outcome ended)
{
    return report_result(report_parse(ended.out), "it", "status_code");
}

TEST(the_tasklet_saves_only_the_whole_reply)
{
    web_server *const server = SCRIPTED(CUT_SHORT, 503, 201);
    assert_string_equal(status_code_of(assert_exit(run_tasklet(server, "output: got"), 0)), "201");
    assert_file_text("got", "the reply");
    assert_contains((*web_take_requests(server))->head, "GET /a%20b ");
}

TEST(the_tasklet_fails_on_a_status_that_is_not_expected)
{
    write_text("got", "good");
    assert_exit_saying(run_tasklet(SCRIPTED(404), "output: got"), 1, "404 Not Found");
    assert_exit_saying(run_tasklet(SCRIPTED(200), "output: got, expect: 201"), 1, "200",
                       "`expect`");
    assert_file_text("got", "good");
    const outcome ended = run_tasklet(SCRIPTED(404), "output: got, expect: [2xx, 404]");
    assert_string_equal(status_code_of(assert_exit(ended, 0)), "404");
    assert_file_text("got", "the reply");
    assert_exit_saying(run_tasklet(SCRIPTED(200), "expect: ok"), 2, "\"ok\" is not a status");
}

TEST(a_body_is_posted_as_it_is)
{
    web_server *const server = SCRIPTED(200);
    assert_exit(run_tasklet(server, "body: '{\"a\": 1}'"), 0);
    const web_request *const request = *web_take_requests(server);
    assert_string_equal(request->method, "POST");
    assert_string_equal(request->body.data, "{\"a\": 1}");
    assert_contains(request->head, "Content-Type: application/json");
}

TEST(a_hook_posts_the_executions_status)
{
    web_server *const server = SCRIPTED(200);
    write_text("job.yaml",
               text_format("jobs: {fall: {on_failure: {type: http, url: '%s'},\n"
                           "  steps: [{name: it, tasklet: {type: command, shell: exit 3}}]}}\n",
                           web_url(server, "/")));
    assert_exit(RUN("job.yaml", "fall"), 1);
    const json_t *const status = report_parse((*web_take_requests(server))->body.data);
    assert_string_equal(report_text(status, "job"), "fall");
    assert_string_equal(report_text(status, "status"), "FAILED");
}

/* The least `memory`, in MiB, that the refusal names for a step that comes after `first`. */
static long least_memory_after(const char *first)
{
    write_text(
        "j.yaml",
        text_format(
            "jobs:\n  j:\n    memory: 128MiB\n    steps:\n      - {name: a, %s}\n"
            "      - {name: b, reader: {type: lines, path: in, max_record: 256MiB}, writer: "
            "discard}\n"
            "  other: {steps: [{name: c, tasklet: {type: http, url: 'http://127.0.0.1/'}}]}\n",
            first));
    const char *const hint = strstr(assert_exit(RUN("check", "j.yaml"), 2).err, "set memory to ");
    assert_non_null(hint);
    return strtol(hint + strlen("set memory to "), NULL, 10);
}

TEST(libcurl_counts_against_the_memory_of_later_steps_however_it_was_loaded)
{
    const long alone = least_memory_after("tasklet: {type: command, run: 'true'}");
    for (const char *const *first = LIST(
             "tasklet: {type: http, url: 'http://127.0.0.1/'}",
             "reader: {type: lines, path: 'http://127.0.0.1/', connections: 1}, writer: discard",
             "reader: {type: lines, path: in}, writer: {type: lines, path: 's3://bucket/key'}",
             "parallel: [{name: c, job: other}]");
         *first; first++)
        assert_int_equal(least_memory_after(*first), alone + 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(batches_go_in_order_as_arrays_or_as_lines),
        SCRATCH_TEST(a_batch_that_is_sent_again_has_the_same_records_and_key),
        SCRATCH_TEST(each_request_has_the_steps_attempts),
        SCRATCH_TEST(an_item_that_the_server_refuses_dies_alone),
        SCRATCH_TEST(a_servers_error_costs_an_attempt_only_where_items_go_one_by_one),
        SCRATCH_TEST(items_that_are_sent_again_after_an_outage_keep_their_keys),
        SCRATCH_TEST(the_rate_and_retry_after_hold_requests_back),
        SCRATCH_TEST(a_header_stays_one_line_and_is_never_quoted),
        SCRATCH_TEST(the_tasklet_saves_only_the_whole_reply),
        SCRATCH_TEST(the_tasklet_fails_on_a_status_that_is_not_expected),
        SCRATCH_TEST(a_body_is_posted_as_it_is),
        SCRATCH_TEST(a_hook_posts_the_executions_status),
        SCRATCH_TEST(libcurl_counts_against_the_memory_of_later_steps_however_it_was_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
