/* A load into PostgreSQL is killed, or loses its connection, after each message to the server, the
 * commits among them. The suite tries one message in `STRIDE`, and `make test-sweep` tries all. */
#include "support/postgres_job.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STRIDE (getenv("FULL_SWEEP") ? 1 : 29)

static void sweep(const char *writer, const char *more)
{
    write_text("in.csv", "n\n1\n0\n3\n4\n");
    write_text("job.yaml",
               text_format("jobs: {j: {steps: [{name: make, tasklet: {type: sql, " POSTGRES_DATABASE
                           "sql: 'drop table if exists t; create table t (id serial, n int "
                           "check (n > 0) %s)'}},"
                           "{name: load, chunk: 2, checkpoint: chunk, skip: {limit: 1}, %s"
                           " reader: {type: csv, path: in.csv}, writer: {" POSTGRES "%s}},"
                           "{name: export, reader: {" POSTGRES "table: t, key: id},"
                           " writer: {type: csv, path: out, fields: [n]}}]}}",
                           strstr(writer, "upsert") ? "primary key" : "", more, writer));
    for (int killed = 0; killed < 2; killed++) {
        remove_tree(".batchrun");
        crash_at_some_calls((crash_job){LIST("job.yaml", "j"), LIST("out")},
                            killed ? FAULT_KILL : FAULT_EIO, "send", STRIDE);
        assert_file_text("out", "n\n1\n3\n4\n");
    }
}

TEST(each_row_is_stored_once_in_any_mode)
{
    postgres_job_begin();
    /* The harness owns the folder that it runs in, and the server's files must not be there. */
    write_text("job/job.yaml", "");
    MUST(chdir("job") == 0);
    sweep("table: t", "");
    sweep("table: t, mode: upsert, key: n", "");
    sweep("table: t, mode: replace", "");
    sweep("sql: 'insert into t (n) values (:n)'", "expect: {min_read: 1},");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(each_row_is_stored_once_in_any_mode)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
