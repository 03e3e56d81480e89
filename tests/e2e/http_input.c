/* Reading from servers that behave well, badly and in between. */
#include "support/one_step.h"
#include "support/support.h"
#include "support/web_server.h"

#include "base/clock.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define ALL SIZE_MAX
#define QUICKLY "retry: {attempts: 3, delay: 1ms}"

typedef struct {
    batchrun_slice text, other; /* of equal size */
    atomic_bool replaced, healed;
    atomic_uint at_work;
    web_server *server;
} site;

static site *open_site(web_handler *handler, size_t size)
{
    site *const self = ARENA_NEW(test_pool(), site, 1);
    self->text = prose_write("original.txt", (prose_shape){.seed = 51, .size = size});
    char *const other = arena_copy(test_pool(), self->text.data, self->text.size);
    for (char *at = other; (at = strchr(at, 'e'));)
        *at = 'E';
    self->other = (batchrun_slice){other, self->text.size};
    self->server = web_start(handler, self);
    return self;
}

static void write_job(const site *self, const char *options, const char *more)
{
    one_step_write(
        text_format("type: lines, path: '%s', %s", web_url(self->server, "/a.txt"), options),
        "type: lines, path: out.txt", more);
}

static outcome copy_from(const site *self, const char *options)
{
    write_job(self, options, QUICKLY);
    return RUN("job.yaml", "step");
}

static void expect_copy(const site *self, const char *options)
{
    assert_exit(copy_from(self, options), 0);
    assert_file_bytes("out.txt", self->text);
}

static void expect_failure(const site *self, const char *options, const char *cause)
{
    write_text("out.txt", "the last good output\n");
    assert_exit_saying(copy_from(self, options), 1, "/a.txt", cause);
    assert_file_text("out.txt", "the last good output\n");
}

static size_t bytes_sent(const site *self)
{
    size_t total = 0;
    for (const web_request *const *each = web_take_requests(self->server); *each; each++)
        total += (*each)->sent;
    return total;
}

static bool behave(web_request *request, void *argument)
{
    const site *const self = argument;
    return self->replaced ? web_serve(request, self->other, "\"2\"", ALL)
                          : web_serve(request, self->text, "\"1\"", ALL);
}

TEST(every_byte_is_fetched_once_at_any_number_of_connections)
{
    const site *const self = open_site(behave, 5 * MIB);
    for (const char *const *count = LIST("1", "3", "20"); *count; count++) {
        expect_copy(self, text_format("connections: %s", *count));
        assert_int_equal(bytes_sent(self), self->text.size);
    }
}

TEST(small_and_empty_objects_are_read_whole)
{
    for (const size_t *size = (const size_t[]){0, 1, 511, 512, 513, ALL}; *size != ALL; size++) {
        site *const self = ARENA_NEW(test_pool(), site, 1);
        self->text = text_slice(text_repeat("\n", *size));
        self->server = web_start(behave, self);
        expect_copy(self, "");
    }
}

static bool await_company(web_request *request, void *argument)
{
    site *const self = argument;
    self->at_work += request->first > 0;
    for (int i = 0; request->first && self->at_work < 5 && i < 20000; i++)
        clock_sleep(MILLISECOND);
    return !request->first || self->at_work >= 5 ? behave(request, self)
                                                 : web_reply(request, 400, "", "");
}

TEST(connections_do_not_depend_on_threads)
{
    const site *const self = open_site(await_company, 2 * MIB);
    write_job(self, "connections: 5, encoding: latin1", "threads: 1");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_file_bytes("out.txt", self->text);
}

static bool ignore_ranges(web_request *request, void *argument)
{
    request->ranged = false;
    return behave(request, argument);
}

static bool forget_ranges(web_request *request, void *argument)
{
    return (request->first > MIB ? ignore_ranges : behave)(request, argument);
}

static bool give_no_length(web_request *request, void *argument)
{
    (void)(web_send_head(request, 200, "Connection: close\r\n") &&
           web_send_body(request, ((site *)argument)->text));
    return false;
}

static bool give_weak_tag(web_request *request, void *argument)
{
    if (strstr(request->head, "If-Match") || request->first)
        return web_reply(request, 412, "", "");
    return web_serve(request, ((site *)argument)->text, "W/\"1\"", ALL);
}

static bool cut_bodies(web_request *request, void *argument)
{
    return web_serve(request, ((site *)argument)->text, "\"1\"", 70001);
}

static bool give_less(web_request *request, void *argument)
{
    request->last = size_min(request->last, request->first + 70000);
    return behave(request, argument);
}

static bool cut_streams(web_request *request, void *argument)
{
    const site *const self = argument;
    request->ranged = false;
    return web_serve(request, self->replaced && request->number > 1 ? self->other : self->text,
                     "W/\"1\"", request->number < 3 ? request->number * 400001 + 1 : ALL);
}

TEST(a_server_with_poor_manners_still_gives_the_right_bytes)
{
    web_handler *const handlers[] = {ignore_ranges, forget_ranges, give_no_length, give_weak_tag,
                                     cut_bodies,    give_less,     cut_streams};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        expect_copy(open_site(handlers[i], 2 * MIB), "");
}

TEST(a_stream_that_comes_back_different_is_not_joined)
{
    site *const self = open_site(cut_streams, 2 * MIB);
    self->replaced = true;
    expect_failure(self, "", "changed while it was being read");
}

static bool shift_ranges(web_request *request, void *argument)
{
    request->first += request->first > 0;
    return behave(request, argument);
}

static bool overfill_ranges(web_request *request, void *argument)
{
    const site *const self = argument;
    (void)(web_send_head(request, 206, "ETag: \"1\"\r\nContent-Range: bytes 0-9/%zu\r\n",
                         self->text.size) &&
           web_send_body(request, self->text));
    return false;
}

TEST(a_reply_that_is_not_the_range_is_refused)
{
    expect_failure(open_site(shift_ranges, MIB), "", "the server sends the range");
    expect_failure(open_site(overfill_ranges, MIB), "", "more than the range");
}

static bool replace_halfway(web_request *request, void *argument)
{
    site *const self = argument;
    if (request->first > self->text.size / 2)
        self->replaced = true;
    return behave(request, self);
}

TEST(an_object_that_is_replaced_mid_run_fails_and_is_then_read_anew)
{
    const site *const self = open_site(replace_halfway, 5 * MIB);
    expect_failure(self, "connections: 1", "changed while it was being read");
    assert_exit_saying(copy_from(self, ""), 0, "its input has changed");
    assert_file_bytes("out.txt", self->other);
}

/* Until it is healed, the last fifth never comes. */
static bool stall_late(web_request *request, void *argument)
{
    const site *const self = argument;
    const size_t limit = self->text.size / 5 * 4;
    if (self->healed || request->last < limit)
        return behave(request, argument);
    web_serve(request, self->text, "\"1\"", request->first < limit ? limit - request->first : 0);
    return web_stall(request);
}

static bool has_committed(size_t lines)
{
    const json_t *const status = report_status("job.yaml", "step");
    const json_t *const first = report_first_step(status);
    return first && (size_t)report_number(first, "written") >= lines;
}

static void end_at_four_fifths(site *self, int signal)
{
    remove_tree(".batchrun");
    write_job(self, "", "checkpoint: chunk");
    process *const running = START("job.yaml", "step");
    WAIT_UNTIL(has_committed(text_count(self->text.data, "\n") / 4 * 3));
    assert_int_equal(process_kill(running, signal).signal, signal);
    bytes_sent(self);
    self->healed = true;
}

TEST(a_resume_fetches_only_the_rest)
{
    for (const int *signal = (const int[]){SIGKILL, SIGTERM, 0}; *signal; signal++) {
        site *const self = open_site(stall_late, 5 * MIB);
        end_at_four_fifths(self, *signal);
        expect_copy(self, "");
        assert_in_range(bytes_sent(self), self->text.size / 5, self->text.size / 100 * 28);
    }
}

TEST(an_object_that_is_replaced_between_runs_is_read_anew)
{
    site *const self = open_site(stall_late, 5 * MIB);
    end_at_four_fifths(self, SIGKILL);
    self->replaced = true;
    assert_exit_saying(copy_from(self, ""), 0, "its input has changed");
    assert_file_bytes("out.txt", self->other);
}

TEST(a_completed_step_is_checked_without_a_download)
{
    const site *const self = open_site(behave, MIB);
    write_text("job.yaml", text_format("jobs: {two: {steps: [\n"
                                       " {name: get, reader: {type: lines, path: '%s'},\n"
                                       "  writer: {type: lines, path: out.txt}},\n"
                                       " {name: then, tasklet: {type: command, shell: ls go}}]}}\n",
                                       web_url(self->server, "/a.txt")));
    assert_exit(RUN("job.yaml", "two"), 1);
    assert_int_equal(bytes_sent(self), self->text.size);
    write_text("go", "");
    assert_exit(RUN("job.yaml", "two"), 0);
    assert_in_range(bytes_sent(self), 1, KIB);
}

TEST(a_job_that_runs_once_notices_a_replaced_object)
{
    site *const self = open_site(behave, 100 * KIB);
    write_text("job.yaml",
               text_format("jobs: {get: {once: true, steps: [{name: get,\n"
                           "  reader: {type: lines, path: '%s'}, writer: {type: discard}}]}}\n",
                           web_url(self->server, "/a.txt")));
    assert_exit(RUN("job.yaml", "get"), 0);
    assert_exit_saying(RUN("job.yaml", "get"), 0, "already completed");
    self->replaced = true;
    assert_exit_saying(RUN("job.yaml", "get"), 2, "/a.txt has changed since");
}

TEST(a_stall_times_out)
{
    expect_failure(open_site(stall_late, MIB), "timeout: 200ms", "timed out");
}

static bool refuse(web_request *request, void *status)
{
    return web_reply(request, *(int *)status, "", "not the text\n");
}

TEST(a_refusal_is_named_and_only_a_passing_one_is_tried_again)
{
    static struct {
        int status;
        const char *cause;
        size_t requests;
    } cases[] = {{404, "404 Not Found", 1}, {403, "403 Forbidden", 1}, {503, "3 attempts", 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const site self = {.server = web_start(refuse, &cases[i].status)};
        expect_failure(&self, "", cases[i].cause);
        assert_int_equal(bytes_sent(&self), cases[i].requests * strlen("not the text\n"));
    }
}

static bool ask_for_patience(web_request *request, void *argument)
{
    return request->number == 1 ? web_reply(request, 429, "Retry-After: 1\r\n", "")
                                : behave(request, argument);
}

TEST(retry_after_is_honoured)
{
    const site *const self = open_site(ask_for_patience, 100 * KIB);
    expect_copy(self, "");
    const web_request *const *const requests = web_take_requests(self->server);
    assert_true(requests[2]->arrived - requests[1]->arrived >= SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_byte_is_fetched_once_at_any_number_of_connections),
        SCRATCH_TEST(small_and_empty_objects_are_read_whole),
        SCRATCH_TEST(connections_do_not_depend_on_threads),
        SCRATCH_TEST(a_server_with_poor_manners_still_gives_the_right_bytes),
        SCRATCH_TEST(a_stream_that_comes_back_different_is_not_joined),
        SCRATCH_TEST(a_reply_that_is_not_the_range_is_refused),
        SCRATCH_TEST(an_object_that_is_replaced_mid_run_fails_and_is_then_read_anew),
        SCRATCH_TEST(a_resume_fetches_only_the_rest),
        SCRATCH_TEST(an_object_that_is_replaced_between_runs_is_read_anew),
        SCRATCH_TEST(a_completed_step_is_checked_without_a_download),
        SCRATCH_TEST(a_job_that_runs_once_notices_a_replaced_object),
        SCRATCH_TEST(a_stall_times_out),
        SCRATCH_TEST(a_refusal_is_named_and_only_a_passing_one_is_tried_again),
        SCRATCH_TEST(retry_after_is_honoured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
