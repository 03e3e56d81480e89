/* The sql tasklet against a real server. */
#include "support/postgres_job.h"
#include "support/support.h"

#include <string.h>

#define SQL(text) "tasklet: {type: sql, " POSTGRES_DATABASE "sql: \"" text "\"}"

TEST(a_script_is_split_and_given_its_parameters_as_postgres_reads_it)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_job_write(
        "name: {}, n: {type: int, default: 2}",
        SQL("vacuum; begin; create table t (a text); /* ; /* :no */ ; */"
            "do $x$ declare v text := ':no;'; begin insert into t values (v); end $x$;"
            "create function f() returns text begin atomic select case when true then 'f' end; end;"
            "insert into t values (:name), (E'\\\\';:no'), (f()), ((array[7, 8, 9])[1:2]::text),"
            "(('{}'::jsonb ? 'k')::text), (:n::int + 1); commit; set search_path = pg_catalog;"
            "select count(*) as total from public.t"));
    const outcome ended = assert_exit(RUN_STEP("name=o'; --", "--json"), 0);
    assert_postgres_rows(server, "TABLE t", ":no;\no'; --\n';:no\nf\n{7,8}\nfalse\n3\n");
    assert_string_equal(report_result(report_parse(ended.out), "only", "total"), "7");
}

TEST(a_script_that_fails_is_undone_and_names_its_line)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_job_write("", SQL("create table t (a int);\\nselect 1 / 0"));
    assert_exit_saying(RUN_STEP(), 1, "division by zero", "line 2");
    assert_postgres_rows(server, "SELECT to_regclass('t'); TABLE batchrun_positions", "\n");
    postgres_job_write("", SQL("select :nothing"));
    assert_exit_saying(RUN_STEP(), 2, ":nothing is not a parameter");
    postgres_job_write("", SQL("copy t from stdin"));
    assert_exit_saying(RUN_STEP(), 2, "has no STDIN");
}

TEST(a_script_whose_connection_drops_is_run_again_and_counts_once)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server, "CREATE TABLE t (a int); CREATE SEQUENCE tries");
    postgres_job_write(
        "password: {secret: true}",
        "tasklet: {type: sql, database: 'host=127.0.0.1 port=%u user=tester "
        "dbname=postgres password=${password}', sql: \"insert into t values (1); select "
        "pg_terminate_backend(pg_backend_pid()) where nextval('tries') = 1\"}, "
        "retry: {attempts: 2, delay: 1ms}",
        postgres_server_port(server));
    assert_exit(RUN_STEP("password=" POSTGRES_PASSWORD), 0);
    assert_postgres_rows(server, "TABLE t; SELECT last_value FROM tries", "1\n2\n");
    assert_exit(run_shell("grep -r sesame .batchrun"), 1);
}

TEST(libpq_is_loaded_only_for_postgres)
{
    const launch tracing = {.environment = LIST("LD_DEBUG=files")};
    postgres_job_write("", SQL("select 1"));
    postgres_job_connect_as("file.db");
    assert_null(strstr(assert_exit(RUN_WITH(tracing, "job.yaml", "step"), 0).err, "libpq"));
    postgres_job_begin();
    assert_exit_saying(RUN_WITH(tracing, "job.yaml", "step"), 0, "libpq");
}

TEST(a_commit_is_durable_whatever_the_server_prefers)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server, "ALTER DATABASE postgres SET synchronous_commit = off");
    postgres_job_write("", SQL("create table t as select current_setting('synchronous_commit')"));
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "TABLE t; SHOW synchronous_commit", "on\noff\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_script_is_split_and_given_its_parameters_as_postgres_reads_it),
        SCRATCH_TEST(a_script_that_fails_is_undone_and_names_its_line),
        SCRATCH_TEST(a_script_whose_connection_drops_is_run_again_and_counts_once),
        SCRATCH_TEST(libpq_is_loaded_only_for_postgres),
        SCRATCH_TEST(a_commit_is_durable_whatever_the_server_prefers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
