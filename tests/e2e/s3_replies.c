/* What Amazon's S3 says and does that the store of the service tests does not. */
#include "support/one_step.h"
#include "support/support.h"
#include "support/web_server.h"

#include <stdlib.h>
#include <string.h>

/* Each object holds the path by which it was asked for. */
static bool serve_own_path(web_request *request, void *unused)
{
    (void)unused;
    return web_reply(request, 200, "", request->target);
}

static web_server *start_store(web_handler *handler, void *argument)
{
    web_server *const server = web_start(handler, argument);
    test_setenv("AWS_ENDPOINT_URL", web_url(server, ""));
    return server;
}

static outcome download(const char *url)
{
    remove_tree(".batchrun");
    one_step_write(text_format("type: lines, path: '%s'", url), "type: lines, path: out.txt",
                   "retry: {attempts: 2, delay: 1ms}");
    return RUN("job.yaml", "step");
}

TEST(dots_in_a_key_are_sent_as_they_are)
{
    start_store(serve_own_path, NULL);
    test_setenv("AWS_ACCESS_KEY_ID", "key");
    test_setenv("AWS_SECRET_ACCESS_KEY", "s");
    for (const char *const *key = LIST("./a", "a/../b", "../other/a", "a//b"); *key; key++) {
        assert_exit(download(text_format("s3://bucket/%s", *key)), 0);
        assert_file_text("out.txt", text_format("/bucket/%s\n", *key));
    }
}

/* The first page is empty, and the second has a key that XML 1.0 cannot hold. */
static bool serve_listing(web_request *request, void *can_encode)
{
    if (!strstr(request->target, "list-type=2"))
        return serve_own_path(request, NULL);
    if (!strstr(request->target, "continuation-token=a%2B%3D&"))
        return web_reply(request, 200, "",
                         "<R><IsTruncated>true</IsTruncated>"
                         "<NextContinuationToken>a+=</NextContinuationToken></R>");
    if (!*(const bool *)can_encode)
        return web_reply(request, 200, "",
                         "<R><IsTruncated>false</IsTruncated><Key>a b+%41.txt</Key></R>");
    return web_reply(request, 200, "",
                     strstr(request->target, "encoding-type=url")
                         ? "<R><IsTruncated>false</IsTruncated><Key>%01</Key>"
                           "<Key>a+b%2B%2541.txt</Key><EncodingType>url</EncodingType></R>"
                         : "<R><IsTruncated>false</IsTruncated><Key>&#x1;</Key>"
                           "<Key>a b+%41.txt</Key></R>");
}

TEST(a_listing_outlasts_an_empty_page_and_any_key)
{
    bool *const can_encode = ARENA_NEW(test_pool(), bool, 2);
    can_encode[1] = true;
    for (size_t i = 0; i < 2; i++) {
        start_store(serve_listing, &can_encode[i]);
        assert_exit(download("s3://bucket/*.txt"), 0);
        assert_file_text("out.txt", "/bucket/a%20b%2B%2541.txt\n");
    }
}

typedef struct {
    int status;
    const char *headers, *body, *advice;
    size_t tries;
} refusal;

static bool refuse(web_request *request, void *argument)
{
    const refusal *const how = argument;
    return web_reply(request, how->status, how->headers, how->body);
}

#define CODE(name) "<Error><Code>" name "</Code></Error>"

TEST(a_refusal_is_judged_by_its_code)
{
    static refusal refusals[] = {
        {400, "x-amz-bucket-region: us-east-1\r\n", CODE("ExpiredToken"), "AWS_SESSION_TOKEN", 1},
        {403, "", CODE("RequestTimeTooSkewed"), "clock", 1},
        {403, "", CODE("InvalidObjectState"), "restore the object", 1},
        {301, "x-amz-bucket-region: eu-west-1\r\n", "", "AWS_REGION to eu-west-1", 1},
        {400, "",
         "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region></Error>",
         "AWS_REGION to eu-west-2", 1},
        {400, "", CODE("RequestTimeout"), "`retry`", 2},
        {409, "", CODE("OperationAborted"), "`retry`", 2},
        {503, "", CODE("SlowDown"), "`retry`", 2},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        web_server *const server = start_store(refuse, &refusals[i]);
        assert_exit_saying(download("s3://bucket/a"), 1, refusals[i].advice);
        size_t tries = 0;
        for (const web_request *const *each = web_take_requests(server); *each; each++)
            tries++;
        assert_int_equal(tries, refusals[i].tries);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(dots_in_a_key_are_sent_as_they_are),
        SCRATCH_TEST(a_refusal_is_judged_by_its_code),
        SCRATCH_TEST(a_listing_outlasts_an_empty_page_and_any_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
