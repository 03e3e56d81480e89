/* Reading from nginx, and the same words from every kind of source. */
#include "support/services.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#define TRUSTING(variable) ((launch){.environment = LIST(variable "=certificate.pem")})

static outcome sort_words(launch how, const char *input)
{
    return RUN_WITH(how, "jobs.yaml", "wordsort", text_format("input=%s", input), "output=out.txt");
}

TEST(wordsort_gives_the_same_bytes_from_every_source)
{
    jobs_copy_built_in();
    prose_write("www/a b.txt", (prose_shape){.seed = 61, .size = 3 * MIB, .unicode = true});
    assert_exit(run_shell("cd www && gzip -k *.txt && zstd -q *.txt && "
                          "iconv -f UTF-8 -t UTF-16 *.txt | gzip >wide.gz && "
                          "mkdir ../store && cp -r . ../store/bucket"),
                0);
    const nginx_urls web = service_nginx();
    service_s3(false);
    assert_exit(run_shell("cat www/*.txt | batchrun jobs.yaml wordsort input=- output=piped.txt"),
                0);
    assert_true(size_of_file("piped.txt") > 10 * KIB);
    for (const char *const *place = LIST("www", web.http, web.https, "s3://bucket"); *place;
         place++) {
        for (const char *const *suffix = LIST("", ".gz", ".zst"); *suffix; suffix++) {
            remove_tree("out.txt");
            assert_exit(
                sort_words(TRUSTING("SSL_CERT_FILE"), text_format("%s/a b.txt%s", *place, *suffix)),
                0);
            assert_same_files("out.txt", "piped.txt");
        }
    }
    assert_exit(RUN("jobs.yaml", "wordsort", text_format("input=%s/wide.gz", web.http),
                    "encoding=UTF-16", "output=wide.txt"),
                0);
    assert_same_files("wide.txt", "piped.txt");
}

TEST(a_failure_names_its_cause_and_leaves_the_last_good_output)
{
    jobs_copy_built_in();
    write_text("www/a.txt", "b a");
    write_text("www/empty.txt", "");
    const nginx_urls web = service_nginx();
    const char *const secure = text_format("%s/a.txt", web.https);
    assert_exit(sort_words((launch){0}, text_format("%s/empty.txt", web.http)), 0);
    assert_file_text("out.txt", "");
    assert_exit(sort_words(TRUSTING("CURL_CA_BUNDLE"), secure), 0);
    assert_exit_saying(sort_words((launch){0}, secure), 1, "certificate", "SSL_CERT_FILE");
    assert_exit_saying(sort_words((launch){0}, text_format("%s/b.txt", web.http)), 1, "404");
    assert_exit_saying(sort_words((launch){0}, text_format("%s/private/a", web.http)), 1, "403");
    assert_file_text("out.txt", "a\nb\n");
}

static uint64_t bytes_logged(void)
{
    uint64_t total = 0;
    for (char *at = arena_text(test_pool(), read_text("access.log")); *at; at++)
        total += strtoull(at, &at, 10);
    return total;
}

static uint64_t lines_committed(void)
{
    const json_t *const copy = report_step(report_status("job.yaml", "get"), "copy");
    return copy ? (uint64_t)report_number(copy, "written") : 0;
}

/* nginx logs a request when it ends. It sees the end of one that was cut off before it has accepted
 * and read a later one. */
static void await_log(const char *url)
{
    assert_exit(
        run_shell("exec 3<>/dev/tcp/127.0.0.1/%s; printf 'HEAD /a.txt HTTP/1.0\\r\\n\\r\\n' >&3;"
                  " cat <&3",
                  strrchr(url, ':') + 1),
        0);
}

/* The second step keeps the job from ending before it is killed. */
TEST(a_download_killed_at_four_fifths_fetches_only_the_rest)
{
    const size_t lines = 6 * MIB / 16;
    write_text("www/a.txt", text_repeat("fifteen letters\n", lines));
    const char *const url = service_nginx().http;
    write_text("job.yaml",
               text_format(
                   "jobs: {get: {steps: [{name: copy, checkpoint: chunk,\n"
                   "  reader: {type: lines, path: '%s/slow/a.txt', connections: 1},\n"
                   "  writer: {type: lines, path: out.txt}},\n"
                   "  {name: hold, tasklet: {type: command, shell: '[ -e go ] || sleep 600'}}]}}\n",
                   url));
    process *const running = START("job.yaml", "get");
    WAIT_UNTIL(lines_committed() >= lines / 5 * 4);
    assert_int_equal(process_kill(running, SIGKILL).signal, SIGKILL);
    const uint64_t rest = (lines - lines_committed()) * 16;
    await_log(url);
    write_text("go", "");
    const uint64_t before = bytes_logged();
    assert_exit(RUN("job.yaml", "get"), 0);
    assert_same_files("out.txt", "www/a.txt");
    await_log(url);
    assert_in_range(bytes_logged() - before, rest, rest + 65 * KIB);
}

TEST(a_download_stays_within_the_jobs_memory)
{
    if (SANITIZED)
        test_skip("a sanitizer takes memory of its own");
    jobs_copy_built_in();
    prose_write("www/a.txt", (prose_shape){.seed = 62, .size = 40 * MIB});
    const char *const input = text_format("input=%s/a.txt", service_nginx().https);
    /* A bundle of the usual size, which each connection loads. */
    assert_exit(run_shell("cat certificate.pem /etc/ssl/certs/ca-certificates.crt >all.pem"), 0);
    const launch how = {.environment = LIST("SSL_CERT_FILE=all.pem"), .measure_memory = true};
    assert_exit_saying(RUN_WITH(how, "jobs.yaml", "wordsort", input, "memory=16MiB"), 2,
                       "set memory to");
    const outcome ended =
        assert_exit(RUN_WITH(how, "jobs.yaml", "wordsort", input, "memory=48MiB"), 0);
    assert_in_range(ended.peak_memory, MIB, 48 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(wordsort_gives_the_same_bytes_from_every_source),
        SCRATCH_TEST(a_failure_names_its_cause_and_leaves_the_last_good_output),
        SCRATCH_TEST(a_download_killed_at_four_fifths_fetches_only_the_rest),
        SCRATCH_TEST(a_download_stays_within_the_jobs_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
