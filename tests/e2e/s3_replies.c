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
    MUST(setenv("AWS_ENDPOINT_URL", web_url(server, ""), 1) == 0);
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
    for (const char *const *key = LIST("./a", "a/../b", "../other/a", "a//b"); *key; key++) {
        assert_exit(download(text_format("s3://bucket/%s", *key)), 0);
        assert_file_text("out.txt", text_format("/bucket/%s\n", *key));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(dots_in_a_key_are_sent_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
