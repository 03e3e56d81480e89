/* The postgres reader against a real server. */
#include "support/postgres_job.h"
#include "support/support.h"

#define TO_CSV "writer: {type: csv, path: out.csv, header: false}"

TEST(values_keep_their_types_whatever_the_servers_settings)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(
        server,
        "ALTER DATABASE postgres SET DateStyle = German; ALTER DATABASE postgres SET "
        "TimeZone = 'Europe/Berlin'; CREATE TABLE t (id int PRIMARY KEY, n numeric, r float8, "
        "b bool, j json, s jsonb, d date, at timestamptz, x text);"
        "INSERT INTO t VALUES (2, 'NaN'), (3, NULL); INSERT INTO t VALUES (1, "
        "12345678901234567890.10, 0.1, true, E' {\"a\":\\n[1.0]}', '\"q\\u00e9\"', "
        "'2027-01-02', '2027-01-02 03:04:05.5Z', '')");
    postgres_job_write("", "reader: {" POSTGRES "table: t}, writer: {type: jsonl, path: out}, "
                           "skip: {limit: 1, rejects: rejects}");
    assert_exit(RUN_STEP(), 0);
    assert_file_text("out", "{\"id\":1,\"n\":12345678901234567890.10,\"r\":0.1,\"b\":true,"
                            "\"j\":{\"a\": [1.0]},\"s\":\"qé\",\"d\":\"2027-01-02\","
                            "\"at\":\"2027-01-02T04:04:05.5+01:00\",\"x\":\"\"}\n"
                            "{\"id\":3,\"n\":null,\"r\":null,\"b\":null,\"j\":null,\"s\":null,"
                            "\"d\":null,\"at\":null,\"x\":null}\n");
    assert_contains(read_text("rejects"), "id = 2");
}

TEST(a_column_whose_type_changes_midway_fails_the_step)
{
    postgres_server_run(postgres_job_begin(), "CREATE TABLE t (id int PRIMARY KEY, n int);"
                                              "INSERT INTO t VALUES (1, 1), (2, 2)");
    postgres_job_write("", "reader: {" POSTGRES "table: t}, writer: {" POSTGRES
                           "sql: 'alter table t alter n type text "
                           "using chr(120)'}, chunk: 1, checkpoint: chunk, threads: 1");
    assert_exit_saying(RUN_STEP(), 1, "the columns changed");
}

TEST(equal_keys_and_updates_of_the_filtered_column_lose_no_row)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server, "CREATE TABLE t (id serial, k text, done int DEFAULT 0);"
                                "INSERT INTO t (k) VALUES ('a''\\'), ('b'), ('b'), ('c')");
    postgres_job_write(
        "", "reader: {" POSTGRES "query: 'select * from t where done = 0; -- all', key: k}, "
            "writer: {" POSTGRES "sql: 'update t set done = done + 1 where id = :id'}, "
            "chunk: 1, checkpoint: chunk");
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "SELECT done FROM t", "1\n1\n1\n1\n");
    postgres_server_run(server, "INSERT INTO t (k) VALUES (NULL)");
    assert_exit_saying(RUN_STEP(), 1, "NULL for the key \"k\"");
    postgres_job_write("", "reader: {" POSTGRES "table: t}, " TO_CSV);
    assert_exit_saying(RUN_STEP(), 1, "has no primary key");
    postgres_job_write("", "reader: {" POSTGRES "table: t, key: idd}, " TO_CSV);
    assert_exit_saying(RUN_STEP(), 1, "no column \"idd\"");
}

TEST(an_incremental_reader_gives_each_row_once_in_partitions_or_not)
{
    const postgres_server *const server = postgres_job_begin();
    for (const char *const *more = LIST("chunk: 2", "partition: {by: keys, count: 4}"); *more;
         more++) {
        remove_tree(".batchrun");
        postgres_server_run(server, "DROP TABLE IF EXISTS t, u; CREATE TABLE t AS SELECT date "
                                    "'2027-01-02' AS day, generate_series(1, 6) AS n");
        postgres_job_write("least: {type: int, default: 2}",
                           "reader: {" POSTGRES "query: 'select * from t where n >= :least', key: "
                           "[day, n], incremental: true}, writer: {" POSTGRES "table: u}, %s",
                           *more);
        assert_exit(RUN_STEP(), 0);
        assert_exit(RUN_STEP(), 0);
        postgres_server_run(server, "INSERT INTO t VALUES ('2027-01-03', 2)");
        assert_exit(RUN_STEP(), 0);
        assert_exit(RUN_STEP(), 0);
        assert_postgres_rows(server, "SELECT n FROM u ORDER BY day, n", "2\n3\n4\n5\n6\n2\n");
        postgres_server_run(server, "TRUNCATE t, u");
        assert_exit(RUN_STEP(), 0);
        postgres_server_run(server, "INSERT INTO t VALUES ('2027-01-01', 8)");
        assert_exit_saying(RUN_STEP(), 1, "greatest key is '2027-01-01', 8", "--fresh --force");
        assert_exit(RUN("job.yaml", "step", "--fresh", "--force"), 0);
        assert_exit(RUN_STEP(), 0);
        assert_postgres_rows(server, "SELECT n FROM u", "8\n");
    }
}

TEST(rows_that_suddenly_grow_are_read_in_bounded_memory)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server,
                        "CREATE TABLE t AS SELECT n, 0 AS same, repeat('x', CASE WHEN n > 300 "
                        "THEN 400000 ELSE 0 END) FROM generate_series(1, 500) n");
    postgres_job_write("", "reader: {" POSTGRES
                           "table: t, key: n}, writer: {type: discard}, threads: 2");
    const outcome ended = RUN_WITH(((launch){.measure_memory = true}), "job.yaml", "step");
    assert_exit(ended, 0);
    assert_true(SANITIZED || ended.peak_memory < 64 * MIB);
    assert_counters("job.yaml", "step", "read=500 ");
    postgres_job_write("", "reader: {" POSTGRES "table: t, key: same}, writer: {type: discard}");
    assert_exit_saying(RUN_STEP(), 1, "rows have the key 0");
}

TEST(a_read_outlasts_a_restart_of_the_server)
{
    postgres_server *const server = postgres_job_begin();
    postgres_server_run(
        server, "CREATE TABLE t AS SELECT generate_series(1, 200) AS n; CREATE INDEX ON t (n)");
    postgres_job_write(
        "", "reader: {" POSTGRES
            "table: t, key: n}, chunk: 100, threads: 1, processors: [{type: command, "
            "shell: 'touch begun; until [ -e go ]; do sleep 0.01; done; cat'}], " TO_CSV);
    process *const running = START("job.yaml", "step");
    WAIT_UNTIL(file_exists("begun"));
    postgres_server_restart(server);
    write_text("go", "");
    assert_exit(process_wait(running), 0);
    assert_file_text("out.csv", run_shell("seq 200").out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(values_keep_their_types_whatever_the_servers_settings),

        SCRATCH_TEST(a_column_whose_type_changes_midway_fails_the_step),
        SCRATCH_TEST(equal_keys_and_updates_of_the_filtered_column_lose_no_row),
        SCRATCH_TEST(an_incremental_reader_gives_each_row_once_in_partitions_or_not),
        SCRATCH_TEST(rows_that_suddenly_grow_are_read_in_bounded_memory),
        SCRATCH_TEST(a_read_outlasts_a_restart_of_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
