/* Uploads that are interrupted, against a small store that fails where the test wants it to. */
#include "support/one_step.h"
#include "support/support.h"
#include "support/web_server.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PARTS 3
#define MARK "x-amz-meta-batchrun-output: "

typedef struct {
    web_server *server;
    batchrun_slice text;
    atomic_int uploads, open_upload; /* numbered from 1 */
    atomic_int completions;
    batchrun_slice parts[PARTS];
    char mark[256];
    atomic_bool published;
    atomic_int refused_part, stalled_part;
    atomic_bool has_stalled, loses_reply, stalls_reply;
    const char *_Atomic late_fault; /* what the next completion says after its 200 */
    atomic_int requests_to_fault;   /* counts down to the request whose connection is spoiled */
    atomic_bool acts_first, stalls;
} store;

static int number_after(const char *text, const char *start)
{
    const char *const found = strstr(text, start);
    return found ? (int)strtol(found + strlen(start), NULL, 10) : 0;
}

static bool begin(store *self, web_request *request)
{
    const char *const mark = strstr(request->head, MARK);
    (void)snprintf(self->mark, sizeof self->mark, "%.*s", (int)strcspn(mark, "\n") + 1, mark);
    memset(self->parts, 0, sizeof self->parts);
    self->open_upload = ++self->uploads;
    char reply[96];
    (void)snprintf(reply, sizeof reply, "<Result><UploadId>%d</UploadId></Result>", self->uploads);
    return web_reply(request, 200, "", reply);
}

static bool take_part(store *self, web_request *request, int number)
{
    if (number == self->refused_part)
        return web_reply(request, 403, "", "<Error><Code>AccessDenied</Code></Error>");
    if (number == self->stalled_part) {
        self->has_stalled = true;
        return web_stall(request);
    }
    self->parts[number - 1] = request->body;
    char tag[32];
    (void)snprintf(tag, sizeof tag, "ETag: \"part%d\"\r\n", number);
    return web_reply(request, 200, tag, "");
}

static bool complete(store *self, web_request *request)
{
    const char *const late = atomic_exchange(&self->late_fault, NULL);
    if (late)
        return web_reply(request, 200, "", late);
    if (!strstr(request->body.data, "<PartNumber>3</PartNumber><ETag>\"part3\"</ETag>"))
        return web_reply(request, 200, "", "<Error><Code>InvalidPart</Code></Error>");
    self->open_upload = 0;
    self->published = true;
    self->completions++;
    if (self->stalls_reply)
        return web_stall(request);
    return !self->loses_reply && web_reply(request, 200, "", " <Result><ETag>x</ETag></Result>");
}

static bool answer(store *self, web_request *request)
{
    const int part = number_after(request->target, "partNumber=");
    if (!strcmp(request->method, "HEAD"))
        return web_reply(request, self->published ? 200 : 404, self->published ? self->mark : "",
                         "");
    if (strstr(request->target, "?uploads="))
        return begin(self, request);
    if (number_after(request->target, "uploadId=") != self->open_upload)
        return web_reply(request, 404, "", "<Error><Code>NoSuchUpload</Code></Error>");
    if (!strcmp(request->method, "DELETE")) {
        self->open_upload = 0;
        return web_reply(request, 204, "", "");
    }
    return part ? take_part(self, request, part) : complete(self, request);
}

/* A spoiled request is never answered. If the store acts on it, the reply goes nowhere. */
static bool handle(web_request *request, void *argument)
{
    store *const self = argument;
    if (--self->requests_to_fault != 0)
        return answer(self, request);
    web_request unheard = *request;
    unheard.socket = -1;
    if (self->acts_first)
        answer(self, &unheard);
    self->has_stalled = true;
    return self->stalls && web_stall(request);
}

static store *open_store(void)
{
    store *const self = ARENA_NEW(test_pool(), store, 1);
    self->text = text_slice(text_repeat(text_format("%s\n", text_repeat("0123456789", 99)), 18000));
    write_bytes("in.txt", self->text);
    self->server = web_start(handle, self);
    test_setenv("AWS_ENDPOINT_URL", web_url(self->server, ""));
    one_step_write("type: lines, path: in.txt", "type: lines, path: s3://bucket/out.txt",
                   "retry: {delay: 1ms}");
    return self;
}

/* Of the requests since the last call. */
static size_t count_requests(const store *self, const char *method)
{
    size_t count = 0;
    for (const web_request *const *each = web_take_requests(self->server); *each; each++)
        count += !strcmp((*each)->method, method);
    return count;
}

static void expect_published(const store *self, int uploads)
{
    assert_true(self->published);
    assert_int_equal(self->uploads, uploads);
    size_t at = 0;
    for (size_t i = 0; i < PARTS; at += self->parts[i++].size)
        assert_same_bytes(self->parts[i],
                          ((batchrun_slice){self->text.data + at, self->parts[i].size}));
    assert_int_equal(at, self->text.size);
    assert_string_equal(run_shell("find .batchrun -name 'work-*'").out, "");
}

static store *fail_halfway(void)
{
    store *const self = open_store();
    self->refused_part = 3;
    assert_exit_saying(RUN("job.yaml", "step"), 1, "cannot write s3://bucket/out.txt", "403");
    assert_false(self->published);
    count_requests(self, "PUT");
    self->refused_part = 0;
    return self;
}

TEST(a_resume_sends_only_the_missing_parts)
{
    const store *const self = fail_halfway();
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_int_equal(count_requests(self, "PUT"), 1);
    expect_published(self, 1);
}

TEST(a_killed_or_stopped_upload_is_continued)
{
    for (const int *signal = (const int[]){SIGKILL, SIGTERM, 0}; *signal; signal++) {
        store *const self = open_store();
        self->stalled_part = 2;
        process *const running = START("job.yaml", "step");
        WAIT_UNTIL(self->has_stalled);
        WAIT_UNTIL(!run_shell("grep -aq part1 .batchrun/*/.upload-* && "
                              "grep -aq part3 .batchrun/*/.upload-*")
                        .exit_code);
        assert_int_equal(process_kill(running, *signal).signal, *signal);
        count_requests(self, "PUT");
        self->stalled_part = 0;
        assert_exit(RUN("job.yaml", "step"), 0);
        assert_int_equal(count_requests(self, "PUT"), 1);
        expect_published(self, 1);
    }
}

TEST(an_upload_that_the_store_has_dropped_starts_again)
{
    store *const self = fail_halfway();
    self->open_upload = 0;
    assert_exit(RUN("job.yaml", "step"), 0);
    count_requests(self, "PUT");
    expect_published(self, 2);
}

TEST(a_lost_reply_to_the_completion_is_looked_up)
{
    store *const self = open_store();
    self->loses_reply = true;
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_int_equal(count_requests(self, "PUT"), PARTS);
    expect_published(self, 1);
}

TEST(a_passing_fault_after_the_200_is_tried_again)
{
    store *const self = open_store();
    self->late_fault = "  <Error><Code>ServiceUnavailable</Code></Error>";
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_int_equal(count_requests(self, "PUT"), PARTS);
    expect_published(self, 1);
}

TEST(an_upload_that_has_lost_a_part_starts_again)
{
    store *const self = fail_halfway();
    self->late_fault = "<Error><Code>InvalidPart</Code></Error>";
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_int_equal(count_requests(self, "DELETE"), 1);
    expect_published(self, 2);
}

TEST(a_kill_after_the_completion_sends_nothing_again)
{
    store *const self = open_store();
    self->stalls_reply = true;
    process *const running = START("job.yaml", "step");
    WAIT_UNTIL(self->published);
    process_kill(running, SIGKILL);
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_int_equal(count_requests(self, "PUT"), PARTS);
    expect_published(self, 1);
}

static store *open_store_for_sweep(void)
{
    if (SANITIZED && !getenv("FULL_SWEEP"))
        test_skip("so many uploads are slow under a sanitizer; FULL_SWEEP=1 makes them");
    return open_store();
}

/* Checks the object and clears the store. It may be published only once, and only whole. */
static void end_round(store *self)
{
    web_take_requests(self->server);
    assert_int_equal(self->completions, 1);
    expect_published(self, self->uploads);
    assert_string_equal(report_counters(report_status("job.yaml", "step")),
                        "only COMPLETED read=18000 filtered=0 skipped=0 written=18000\n");
    *self = (store){self->server, .text = self->text};
    web_take_requests(self->server); /* its lock shows the change to the server's threads */
    remove_tree(".batchrun");
}

static void survive_at_request(store *self, int number, bool killed, bool acts_first)
{
    self->requests_to_fault = number;
    self->stalls = killed;
    self->acts_first = acts_first;
    if (killed) {
        process *const running = START("job.yaml", "step");
        WAIT_UNTIL(self->has_stalled || process_ends_within(running, 0));
        assert_int_equal(process_kill(running, SIGKILL).signal, SIGKILL);
        web_take_requests(self->server);
    }
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_true(self->has_stalled);
    end_round(self);
}

/* Each before the store has acted on the request, and after. The suite tries only the request that
 * begins the upload, and `make test-sweep` all. */
TEST(a_kill_or_a_lost_connection_at_any_request_is_survived)
{
    store *const self = open_store_for_sweep();
    assert_exit(RUN("job.yaml", "step"), 0);
    const int requests = -self->requests_to_fault, first = getenv("FULL_SWEEP") ? 1 : 2;
    const int last = getenv("FULL_SWEEP") ? requests : first;
    end_round(self);
    for (int number = first; number <= last; number++)
        for (int way = 0; way < 4; way++)
            survive_at_request(self, number, way / 2, way % 2);
    print_message("\"kill or lost connection\" at %d points among requests to S3\n",
                  4 * (last - first + 1));
}

/* The journal is written between the requests. The suite tries one call in five. */
TEST(a_kill_at_any_call_on_the_journal_is_survived)
{
    store *const self = open_store_for_sweep();
    const unsigned stride = getenv("FULL_SWEEP") ? 1 : 5;
    fault planned = {FAULT_KILL, .at = stride, .path = "*/.upload-*"};
    for (; RUN_WITH(fault_launch(planned), "job.yaml", "step").signal == SIGKILL;
         planned.at += stride) {
        web_take_requests(self->server);
        assert_exit(RUN("job.yaml", "step"), 0);
        end_round(self);
    }
    end_round(self);
    assert_true(planned.at > stride);
    print_message("\"kill\" at %u calls on the journal of an upload to S3\n",
                  planned.at / stride - 1);
}

TEST(abandon_aborts_the_upload)
{
    const store *const self = fail_halfway();
    assert_exit(RUN("abandon", "job.yaml", "step"), 0);
    assert_int_equal(self->open_upload, 0);
    assert_false(self->published);
    assert_string_equal(run_shell("find .batchrun -name 'work-*'").out, "");
}

TEST(fresh_aborts_the_upload_and_begins_another)
{
    const store *const self = fail_halfway();
    assert_exit(RUN("job.yaml", "step", "--fresh"), 0);
    assert_int_equal(count_requests(self, "DELETE"), 1);
    expect_published(self, 2);
}

TEST(a_step_that_fails_sends_nothing)
{
    const store *const self = open_store();
    append_text("in.txt", "\xFF\n");
    assert_exit_saying(RUN("job.yaml", "step"), 1, "not valid UTF-8");
    assert_null(*web_take_requests(self->server));
}

TEST(an_output_that_names_no_object_is_told_to_add_a_name)
{
    write_text("in.txt", "one\n");
    test_setenv("AWS_ENDPOINT_URL",
                web_url(web_start(handle, ARENA_NEW(test_pool(), store, 1)), ""));
    for (const char *const *url = LIST("s3://bucket/reports/", "s3://bucket"); *url; url++) {
        one_step_write("type: lines, path: in.txt", text_format("type: lines, path: %s", *url), "");
        assert_exit_saying(RUN("job.yaml", "step"), 1, "names no object", "such as report.csv");
    }
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_output_that_names_no_object_is_told_to_add_a_name),
        SCRATCH_TEST(a_resume_sends_only_the_missing_parts),
        SCRATCH_TEST(a_killed_or_stopped_upload_is_continued),
        SCRATCH_TEST(an_upload_that_the_store_has_dropped_starts_again),
        SCRATCH_TEST(a_lost_reply_to_the_completion_is_looked_up),
        SCRATCH_TEST(a_passing_fault_after_the_200_is_tried_again),
        SCRATCH_TEST(an_upload_that_has_lost_a_part_starts_again),
        SCRATCH_TEST(a_kill_after_the_completion_sends_nothing_again),
        SCRATCH_TEST(a_kill_or_a_lost_connection_at_any_request_is_survived),
        SCRATCH_TEST(a_kill_at_any_call_on_the_journal_is_survived),
        SCRATCH_TEST(abandon_aborts_the_upload),
        SCRATCH_TEST(fresh_aborts_the_upload_and_begins_another),
        SCRATCH_TEST(a_step_that_fails_sends_nothing),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
