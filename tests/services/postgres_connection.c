/* The connection that the PostgreSQL components and repository share, against a real server. */
#include "modules/postgres/connection.h"
#include "support/postgres_job.h"
#include "support/postgres_server.h"
#include "support/support.h"
#include "support/web_server.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void assert_refused(const char *address, error_class class, const char *cause)
{
    postgres_connection link = {0};
    error err = {0};
    assert_false(postgres_connect(&link, address, &err));
    assert_contains(err.message, cause);
    assert_int_equal(err.class, class);
    assert_null(strstr(err.message, "sesame"));
}

TEST(a_failure_to_connect_names_its_cause_and_never_the_password)
{
    postgres_server *const server = postgres_server_start();
    const char *const url = postgres_server_url(server);
    assert_refused(postgres_server_url_as(server, "tester", "sesame"), ERROR_FATAL,
                   "wrong user or password");
    assert_refused(postgres_server_url_as(server, "tester", NULL), ERROR_FATAL, "wants a password");
    assert_refused(text_format("%s_not", url), ERROR_FATAL, "\"postgres_not\" does not exist");
    for (const char *const *odd = LIST("a@sesame", "a/sesame", "sesame%zz", "sesame/?"); *odd;
         odd++)
        assert_refused(postgres_server_url_as(server, "tester", *odd), ERROR_USAGE, "malformed");
    assert_refused("host=127.0.0.1 password=open sesame", ERROR_USAGE, "malformed");
    postgres_server_halt(server);
    assert_refused(url, ERROR_TRANSIENT, "is unreachable");
}

static bool always(void *unused)
{
    (void)unused;
    return true;
}

TEST(statements_take_values_and_end_on_a_stop_or_a_restart)
{
    postgres_server *const server = postgres_server_start();
    postgres_connection link = {0};
    error err = {0};
    const batchrun_slice bytes = {"\0\xff'", 3};
    assert_true(postgres_connect(&link, postgres_server_url(server), &err));
    PGresult *const rows = postgres_query(
        &link, "SELECT $1::int + 1, $2::bytea, $3::text",
        POSTGRES_VALUES(POSTGRES_TEXT("41"), POSTGRES_BYTES(bytes), POSTGRES_TEXT(NULL)), &err);
    assert_int_equal(postgres_integer(&link, rows, 0, 0), 42);
    assert_same_bytes(postgres_bytes(&link, rows, 0, 1, test_pool()), bytes);
    assert_null(postgres_text(&link, rows, 0, 2));
    postgres_clear(&link, rows);

    assert_false(postgres_script(&link, "SELECT 1; SELECT 1 / 0", &err));
    assert_string_equal(link.sqlstate, "22012");
    link.stopping = always;
    assert_false(postgres_script(&link, "SELECT pg_sleep(600)", &err));
    assert_int_equal(err.class, ERROR_STOPPED);
    link.stopping = NULL;

    assert_true(postgres_connect(&link, postgres_server_url(server), &err));
    postgres_server_restart(server);
    assert_false(postgres_script(&link, "SELECT 1", &err));
    assert_int_equal(err.class, ERROR_TRANSIENT);
    assert_null(link.handle);
}

static int (*real_flush)(PGconn *);
static unsigned flushes;

static int flush_only_once(PGconn *handle)
{
    return flushes++ ? -1 : real_flush(handle);
}

TEST(a_failure_of_libpq_between_two_results_is_no_success)
{
    postgres_connection link = {0};
    error err = {0};
    assert_true(postgres_connect(&link, postgres_server_url(postgres_server_start()), &err));
    real_flush = link.pq.PQflush;
    link.pq.PQflush = flush_only_once;
    assert_false(postgres_script(&link, "SELECT 1; SELECT 1 / 0", &err));
    assert_null(link.handle);
}

TEST(a_host_that_has_vanished_gives_way_to_the_next)
{
    const postgres_server *const server = postgres_server_start();
    unsigned port = 0;
    const int listener = web_bind(&port);
    MUST(listen(listener, 0) == 0);
    /* The first connection fills the backlog, so that later ones get no answer at all. */
    for (int i = 0; i < 2; i++)
        assert_refused(text_format("host=127.0.0.1 port=%u connect_timeout=1", port),
                       ERROR_TRANSIENT, "no answer within 1 s");
    postgres_connection link = {0};
    error err = {0};
    WAIT_UNTIL(postgres_connect(
        &link,
        text_format("host=127.0.0.1,127.0.0.1 port=%u,%u connect_timeout=4 dbname=postgres "
                    "user=tester password=" POSTGRES_PASSWORD,
                    port, postgres_server_port(server)),
        &err));
    postgres_close(&link);
    close(listener);
}

TEST(a_server_that_is_too_old_is_refused)
{
    static const char welcome[] = "R\0\0\0\x08\0\0\0\0"
                                  "S\0\0\0\x18server_version\0"
                                  "12.4\0"
                                  "Z\0\0\0\x05I";
    unsigned port = 0;
    const int listener = web_bind(&port);
    MUST(listen(listener, 1) == 0);
    postgres_job_connect_as(
        text_format("host=127.0.0.1 port=%u user=a sslmode=disable gssencmode=disable", port));
    postgres_job_write("", "tasklet: {type: sql, " POSTGRES_DATABASE "sql: select 1}");
    process *const running = START("job.yaml", "step");
    const int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    MUST(write(client, welcome, sizeof welcome - 1) == sizeof welcome - 1);
    close(listener);
    assert_exit_saying(process_wait(running), 1, "version is 12", "13 or later");
    close(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_failure_to_connect_names_its_cause_and_never_the_password),
        SCRATCH_TEST(statements_take_values_and_end_on_a_stop_or_a_restart),
        SCRATCH_TEST(a_failure_of_libpq_between_two_results_is_no_success),
        SCRATCH_TEST(a_host_that_has_vanished_gives_way_to_the_next),
        SCRATCH_TEST(a_server_that_is_too_old_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
