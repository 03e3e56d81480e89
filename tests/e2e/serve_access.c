/* Whom the dashboard answers, and what it refuses. Nothing here listens beyond loopback. */
#include "support/dashboard.h"
#include "support/support.h"
#include "support/web_server.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TOKEN "0123456789abcdef"
#define HOST "Host: localhost\r\n"

static int status_for_host(dashboard site, const char *host)
{
    return dashboard_ask(site, "GET", "/api/jobs", text_format("Host: %s\r\n", host)).status;
}

static int status_with(dashboard site, const char *target, const char *authorization)
{
    return dashboard_ask(site, "GET", target,
                         text_format(HOST "Authorization: %s\r\n", authorization))
        .status;
}

TEST(only_addresses_localhost_and_allowed_names_are_answered)
{
    jobs_copy_built_in();
    const dashboard site = dashboard_start((launch){0}, "--allow-host jobs.test,other.test");
    for (const char *const *host = LIST("localhost", "LOCALHOST:9", "127.0.0.1:80", "[::1]:80",
                                        "jobs.test", "Other.Test:443");
         *host; host++)
        assert_int_equal(status_for_host(site, *host), 200);
    for (const char *const *host =
             LIST("a.test", "localhost.a.test", "127.0.0.1.a.test", "jobs.tes", "jobs.test.a", "[",
                  "[::1]a", ":80", "localhost:80@a.test", "", text_repeat("a", 300));
         *host; host++)
        assert_int_equal(status_for_host(site, *host), 403);
    assert_in_range(dashboard_ask(site, "GET", "/", "").status, 400, 403);
}

TEST(it_is_read_only_and_serves_no_other_files)
{
    dashboard_make_history();
    const dashboard site = dashboard_start((launch){0}, "");
    for (const char *const *method = LIST("POST", "PUT", "DELETE", "OPTIONS"); *method; method++)
        assert_int_equal(dashboard_ask(site, *method, "/api/jobs", HOST).status, 405);
    const dashboard_reply head = dashboard_ask(site, "HEAD", "/", HOST);
    assert_int_equal(head.status, 200);
    assert_string_equal(head.body, "");
    assert_string_equal(dashboard_get(site, "/").body,
                        read_text(project_path("framework/modules/web/assets/index.html")));
    for (const char *const *target =
             LIST("/jobs.yaml", "/../jobs.yaml", "/api/job", "/api/job?name=%ff", "/api/queue",
                  "/api/queue?name=other", "/api/execution", "/api/execution?id=99");
         *target; target++)
        assert_int_equal(dashboard_get(site, *target).status, 404);
    for (const char *const *id = LIST("0", "-1", "x", "", "99999999999999999999"); *id; id++)
        assert_int_equal(dashboard_get(site, text_format("/api/execution?id=%s", *id)).status, 400);
    for (const char *const *target = LIST("/", "/api/jobs", "/none"); *target; target++) {
        const char *const headers = dashboard_get(site, *target).head;
        assert_contains(headers, "Content-Security-Policy: default-src 'none'; script-src 'self';");
        assert_contains(headers, "X-Content-Type-Options: nosniff");
    }
}

static void assert_guarded(dashboard site)
{
    for (const char *const *target = LIST("/", "/app.js", "/api/jobs", "/metrics"); *target;
         target++) {
        assert_contains(dashboard_get(site, *target).head, "WWW-Authenticate: Basic");
        assert_int_equal(status_with(site, *target, "Bearer " TOKEN), 200);
    }
    /* me:0123456789abcdef, and then the same with its last letter changed */
    assert_int_equal(status_with(site, "/", "Basic bWU6MDEyMzQ1Njc4OWFiY2RlZg=="), 200);
    for (const char *const *wrong =
             LIST("Basic bWU6MDEyMzQ1Njc4OWFiY2RlZw==", "Basic !", "Bearer ", "Bearer 0123456789",
                  "Bearer 0123456789abcdeF", ("Bearer " TOKEN TOKEN), TOKEN);
         *wrong; wrong++)
        assert_int_equal(status_with(site, "/api/jobs", *wrong), 401);
    process_kill(site.running, SIGTERM);
    assert_null(strstr(read_text("serve.log"), TOKEN));
}

TEST(a_token_guards_every_path)
{
    jobs_copy_built_in();
    assert_guarded(dashboard_start((launch){.environment = LIST("BATCHRUN_TOKEN=" TOKEN)}, ""));
    write_text("token.txt", "\xEF\xBB\xBF" TOKEN "\r\n");
    assert_guarded(dashboard_start((launch){0}, "--token-file token.txt"));
}

/* The port is taken, so an attempt to bind it would give another message. */
TEST(another_address_without_a_token_is_refused_before_it_is_bound)
{
    jobs_copy_built_in();
    unsigned port = 0;
    const int held = web_bind(&port);
    MUST(!listen(held, 1));
    for (const char *const *host = LIST("0.0.0.0", "[::]"); *host; host++)
        assert_exit_saying(RUN("serve", "jobs.yaml", "--listen", text_format("%s:%u", *host, port)),
                           2, "needs a token", "BATCHRUN_TOKEN");
    assert_exit_saying(RUN("serve", "jobs.yaml", "--listen", text_format("localhost:%u", port)), 1,
                       "cannot listen on 127.0.0.1", "--listen");
    close(held);
}

TEST(wrong_options_are_refused)
{
    jobs_copy_built_in();
    for (const char *const *address =
             LIST("8080", ":8080", "127.0.0.1", "127.0.0.1:65536", "::1:80");
         *address; address++)
        assert_exit_saying(RUN("serve", "jobs.yaml", "--listen", *address), 2, "127.0.0.1:8080");
    for (const char *const *token = LIST("BATCHRUN_TOKEN=", "BATCHRUN_TOKEN=short"); *token;
         token++)
        assert_exit_saying(RUN_WITH(((launch){.environment = LIST(*token)}), "serve", "jobs.yaml",
                                    "--listen", "127.0.0.1:0"),
                           2, "at least 16");
    assert_exit_saying(RUN("serve", "jobs.yaml", "--token-file", "none"), 2, "--token-file");
    assert_exit_saying(RUN("list", "jobs.yaml", "--listen", "127.0.0.1:0"), 2, "options of serve");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_addresses_localhost_and_allowed_names_are_answered),
        SCRATCH_TEST(it_is_read_only_and_serves_no_other_files),
        SCRATCH_TEST(a_token_guards_every_path),
        SCRATCH_TEST(another_address_without_a_token_is_refused_before_it_is_bound),
        SCRATCH_TEST(wrong_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
