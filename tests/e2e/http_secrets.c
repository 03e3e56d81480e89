/* What a URL holds stays with its host, and a run without one does not pay for them. */
#include "support/one_step.h"
#include "support/support.h"
#include "support/web_server.h"

#include <stdatomic.h>
#include <string.h>

#define BASIC "Authorization: Basic dXNlcjpodW50ZXIy" /* user:hunter2 */

static bool serve(web_request *request, void *text)
{
    return web_serve(request, text_slice(text), "\"1\"", SIZE_MAX);
}

static web_server *start_serving(const char *text)
{
    return web_start(serve, arena_text(test_pool(), text));
}

static const char *with_user(const web_server *server, const char *target)
{
    return text_format("http://user:hunter2@%s", web_url(server, target) + strlen("http://"));
}

static void expect_kept_secret(outcome ended)
{
    assert_int_equal(text_count(text_format("%s%s", ended.out, ended.err), "hunter"), 0);
    assert_string_equal(run_shell("grep -rl hunter . --exclude='.*std*' --exclude=job.yaml").out,
                        "");
}

TEST(a_password_and_a_signature_are_sent_but_neither_shown_nor_stored)
{
    web_server *const server = start_serving("n\n1\nx\ny\n");
    write_text(
        "job.yaml",
        "jobs: {load: {once: true, params: {input: {type: path},\n"
        "    limit: {type: int, identifying: false}}, steps: [{name: s, chunk: 1,\n"
        "  reader: {type: csv, path: '${input}', columns: {n: int}},\n"
        "  processors: [{type: map, fields: {origin: _file}}],\n"
        "  writer: {type: jsonl, path: out.jsonl}, skip: {limit: '${limit}', rejects: bad}}]}}\n");
    const char *const first = with_user(server, "/a.csv?id=7&X-Amz-Signature=hunter3");
    const outcome failed = RUN("job.yaml", "load", text_format("input=%s", first), "limit=1", "-v",
                               "--json", "--log", "run.log");
    expect_kept_secret(
        assert_exit_saying(failed, 1, "//***@", "/a.csv?id=7&X-Amz-Signature=***:4"));
    const web_request *const request = *web_take_requests(server);
    assert_contains(request->head, BASIC);
    assert_string_equal(request->target, "/a.csv?id=7&X-Amz-Signature=hunter3");

    const char *const again =
        text_format("input=%s", with_user(server, "/a.csv?id=7&X-Amz-Signature=hunter4"));
    assert_contains(RUN("status", "job.yaml", "load", again).out, "FAILED");
    const outcome resumed = assert_exit(RUN("job.yaml", "load", again, "limit=2", "--json"), 0);
    expect_kept_secret(resumed);
    assert_int_equal(report_number(report_parse(resumed.out), "instance"), 1);
    assert_int_equal(text_count(resumed.err, "redone"), 0);
}

TEST(a_secret_parameter_hides_the_whole_url)
{
    const char *const url =
        text_format("url=%s", web_url(start_serving("a"), "/hunter2?token=1&a=b"));
    write_text("job.yaml",
               "jobs: {ask: {params: {url: {secret: true}},\n"
               "  steps: [{name: s, tasklet: {type: http, url: '${url}', expect: 201}}]}}\n");
    expect_kept_secret(assert_exit_saying(RUN("job.yaml", "ask", url), 1, "GET ***: "));
}

static bool open_later(web_request *request, void *open)
{
    if (!*(atomic_bool *)open || !strstr(request->head, BASIC) ||
        !strstr(request->target, "=hunter3"))
        return web_reply(request, 403, "", "");
    return web_reply(request, 200, "", "a\n");
}

TEST(a_day_that_was_left_is_fetched_with_todays_credentials)
{
    static atomic_bool open;
    write_text("job.yaml",
               text_format("jobs: {load: {params: {day: {type: date, default: today},\n"
                           "    input: {type: path, default: '%s'}},\n"
                           "  steps: [{name: s, reader: {type: lines, path: '${input}'},\n"
                           "           writer: {type: lines, path: 'out-${day}'}}]}}\n",
                           with_user(web_start(open_later, &open), "/${day}?token=hunter3")));
    const launch monday = {.environment = LIST("BATCHRUN_NOW=2027-01-04T12:00:00Z")};
    const launch tuesday = {.environment = LIST("BATCHRUN_NOW=2027-01-05T12:00:00Z")};
    expect_kept_secret(assert_exit_saying(RUN_WITH(monday, "job.yaml", "load"), 1, "403"));
    expect_kept_secret(RUN("list", "job.yaml"));
    open = true;
    expect_kept_secret(assert_exit(RUN_WITH(tuesday, "job.yaml", "load"), 0));
    assert_file_text("out-2027-01-04", "a\n");
    assert_file_text("out-2027-01-05", "a\n");
}

static bool redirect(web_request *request, void *location)
{
    return web_reply(request, 307,
                     strcmp(request->target, "/start") ? location : "Location: /next\r\n", "");
}

static web_server *start_redirecting(const char *location)
{
    return web_start(redirect, arena_format(test_pool(), "Location: %s\r\n", location));
}

TEST(credentials_and_headers_do_not_follow_a_redirect_to_another_host)
{
    web_server *const other = start_serving("a\n");
    web_server *const own = start_redirecting(web_url(other, "/end"));
    const char *const url = with_user(own, "/start");
    one_step_write(text_format("type: lines, path: '%s'", url),
                   text_format("type: http, url: '%s', headers: {X-Key: hunter5}", url), "");
    assert_exit(RUN("job.yaml", "step"), 0);
    const web_request *const *const at_home = web_take_requests(own);
    assert_string_equal(at_home[3]->target, "/next");
    assert_contains(at_home[3]->head, BASIC);
    assert_contains(at_home[3]->head, "X-Key: hunter5");
    const web_request *const *const abroad = web_take_requests(other);
    assert_string_equal(abroad[1]->body.data, "[{\"line\":\"a\"}]");
    for (const web_request *const *each = abroad; *each; each++)
        assert_true(!strstr((*each)->head, "Authorization") && !strstr((*each)->head, "hunter"));
}

static outcome read_url(const char *url)
{
    one_step_write(text_format("type: lines, path: \"%s\"", url), "type: discard", "");
    return RUN("job.yaml", "step");
}

TEST(a_redirect_leads_only_to_http)
{
    write_text("local.txt", "a\n");
    const char *const file = text_format("file://%s", scratch_path("local.txt"));
    assert_exit_saying(read_url(web_url(start_redirecting(file), "/")), 1,
                       "not an http or https URL");
}

TEST(a_wrong_url_is_explained_without_its_password)
{
    web_server *const server = start_serving("a\n");
    assert_exit_saying(read_url("ftp://127.0.0.1:0/a"), 2, "ftp:// is not a known kind", "s3://");
    assert_exit_saying(read_url(web_url(server, "/a\\r\\nX: y")), 1, "not a valid URL");
    expect_kept_secret(
        assert_exit_saying(read_url("http://127.0.0.1:hunter/2@127.0.0.1:0/a"), 1, "%2F"));
    expect_kept_secret(assert_exit_saying(read_url("s3://key:hunter2@bucket/a"), 1, "AWS_"));
    assert_exit_saying(read_url("s3://bucket/folder/"), 1, "names no object");
    one_step_write("type: lines, path: -",
                   text_format("type: lines, path: '%s'", web_url(server, "/")), "");
    assert_exit_saying(RUN("check", "job.yaml"), 2, "cannot be written to a URL");
    assert_null(*web_take_requests(server));
}

TEST(libcurl_is_loaded_only_for_a_url)
{
    jobs_copy_built_in();
    const launch traced = {.environment = LIST("LD_DEBUG=files")};
    const char *const url = text_format("input=%s", web_url(start_serving("a"), "/"));
    assert_contains(assert_exit(RUN_WITH(traced, "jobs.yaml", "wordsort", url), 0).err, "libcurl");
    const outcome local = assert_exit(RUN_WITH(traced, "jobs.yaml", "wordsort"), 0);
    assert_contains(local.err, "libsqlite3");
    assert_int_equal(text_count(local.err, "libcurl"), 0);
}

TEST(a_library_that_cannot_be_loaded_is_named_with_its_package)
{
    write_text("libcurl.so.4", "");
    jobs_copy_built_in();
    const launch broken = {.environment = LIST("LD_LIBRARY_PATH=.")};
    const char *const url = text_format("input=%s", web_url(start_serving("a"), "/"));
    assert_exit_saying(RUN_WITH(broken, "jobs.yaml", "wordsort", url), 1, "libcurl.so.4",
                       "libcurl4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_password_and_a_signature_are_sent_but_neither_shown_nor_stored),
        SCRATCH_TEST(a_secret_parameter_hides_the_whole_url),
        SCRATCH_TEST(a_day_that_was_left_is_fetched_with_todays_credentials),
        SCRATCH_TEST(credentials_and_headers_do_not_follow_a_redirect_to_another_host),
        SCRATCH_TEST(a_redirect_leads_only_to_http),
        SCRATCH_TEST(a_wrong_url_is_explained_without_its_password),
        SCRATCH_TEST(libcurl_is_loaded_only_for_a_url),
        SCRATCH_TEST(a_library_that_cannot_be_loaded_is_named_with_its_package),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
