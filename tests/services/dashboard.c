/* The dashboard in headless Chromium, and the metrics under promtool. */
#include "support/dashboard.h"
#include "support/services.h"
#include "support/support.h"

#include <string.h>

/* MARKUP as a browser spells it when it is text. */
#define AS_TEXT "&lt;script&gt;document.title='taken'&lt;/script&gt;&lt;img src=x&gt;"

/* The page once its script has run. The browser can reach nothing but 127.0.0.1. */
static const char *page_at(const char *url)
{
    const outcome shown = assert_exit(
        run_shell("%s --headless --no-sandbox --disable-gpu --disable-dev-shm-usage "
                  "--user-data-dir=profile --no-proxy-server --disable-background-networking "
                  "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "
                  "--enable-logging=stderr --virtual-time-budget=3000 --dump-dom '%s'",
                  service_program("chromium"), url),
        0);
    if (strstr(shown.err, ":CONSOLE"))
        FAIL("the page complained: %s", strstr(shown.err, ":CONSOLE"));
    assert_int_equal(text_count(shown.out, "<script"), 1);
    assert_int_equal(text_count(shown.out, "<img"), 1);
    return shown.out;
}

static const char *page_of(dashboard site, const char *view)
{
    return page_at(text_format("http://127.0.0.1:%u/#/%s", site.port, view));
}

TEST(every_view_shows_markup_as_text)
{
    dashboard_make_history();
    const dashboard site = dashboard_start((launch){0}, "");
    const char *const overview = page_of(site, "");
    assert_contains(overview, "<title>2 jobs need attention · batchrun</title>");
    assert_contains(overview, "about " AS_TEXT);
    assert_int_equal(text_count(overview, "class=\"chart\""), 3);
    assert_contains(page_of(site, "job/load"), "note=</span>" AS_TEXT);
    const char *const execution = page_of(site, "execution/1");
    assert_contains(execution, "csv → filter → jsonl");
    assert_contains(execution, "<pre>2," AS_TEXT);
    assert_contains(page_of(site, "execution/2"), AS_TEXT);
    const char *const queue = page_of(site, "queue/mail");
    assert_contains(queue, "key " AS_TEXT);
    assert_contains(queue, "<pre>payload " AS_TEXT);
}

TEST(empty_and_missing_things_say_so)
{
    jobs_copy_built_in();
    const dashboard site = dashboard_start((launch){0}, "");
    assert_contains(page_of(site, "job/wordsort"), "No executions");
    append_text("jobs.yaml", "]");
    const char *const missing = page_of(site, "execution/7");
    assert_contains(missing, "There is no such execution");
    assert_contains(missing, "jobs.yaml cannot be loaded");
}

TEST(a_browser_gives_the_token_as_a_password)
{
    jobs_copy_built_in();
    const dashboard site =
        dashboard_start((launch){.environment = LIST("BATCHRUN_TOKEN=0123456789abcdef")}, "");
    assert_contains(page_at(text_format("http://me:0123456789abcdef@127.0.0.1:%u/", site.port)),
                    "No job has run yet");
}

TEST(promtool_accepts_the_metrics)
{
    const char *const promtool = service_program("promtool");
    dashboard_make_history();
    write_text("served.txt", dashboard_get(dashboard_start((launch){0}, ""), "/metrics").body);
    assert_contains(read_text("served.txt"), "batchrun_queue_items{");
    assert_exit(run_shell("%s check metrics <served.txt", promtool), 0);
    copy_file("jobs.yaml", "a\"b\\c\nd\xff.yaml");
    assert_exit(
        run_shell("batchrun status a*.yaml --format prometheus | %s check metrics", promtool), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_view_shows_markup_as_text),
        SCRATCH_TEST(empty_and_missing_things_say_so),
        SCRATCH_TEST(a_browser_gives_the_token_as_a_password),
        SCRATCH_TEST(promtool_accepts_the_metrics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
