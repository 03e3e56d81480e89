/* The postgres writer against a real server: its modes, its bad rows and its messages. */
#include "support/postgres_job.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#define CSV "reader: {type: csv, path: in.csv}, "
#define SKIPPING ", skip: {limit: 100000, rejects: rejects.jsonl}"

TEST(a_missing_table_is_created_with_the_declared_types_and_any_text)
{
    const postgres_server *const server = postgres_job_begin();
    write_text("in.csv", "id,price,day,paid,Note\n1,1.50,2027-01-02,true,\"a\tb\\N\r\n\\.\"\n"
                         "2,12345678901234567890.123,2027-01-03,false,\n");
    postgres_job_write("", "reader: {type: csv, path: in.csv, columns: {id: int, price: decimal, "
                           "day: date, paid: bool}}, writer: {" POSTGRES "table: Order, key: id}");
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "SELECT id, price, day, paid, to_json(\"Note\") FROM \"order\"",
                         "1|1.50|2027-01-02|t|\"a\\tb\\\\N\\r\\n\\\\.\"\n"
                         "2|12345678901234567890.123|2027-01-03|f|\"\"\n");
    assert_postgres_rows(server,
                         "SELECT pg_typeof(id), pg_typeof(price), pg_typeof(day) FROM \"order\" "
                         "LIMIT 1; SELECT count(*) FROM batchrun_positions",
                         "bigint|numeric|date\n0\n");
    assert_exit_saying(RUN_STEP(), 1, "in.csv:2", "duplicate key", "(id)=(1)");
}

TEST(a_byte_that_needs_an_escape_is_kept_wherever_it_stands)
{
    const postgres_server *const server = postgres_job_begin();
    const char *const filler = "ppppppppppppppppppppppppppppppppppppppppp";
    const char *text = "place,code,note\n";
    for (int place = 0; place < 40; place++)
        for (const char *byte = "\\\t\n\r\1"; *byte; byte++)
            text = text_format("%s%d,%d,\"%.*s%c%.*s\"\n", text, place, *byte, place, filler, *byte,
                               place % 3, filler);
    write_text("in.csv", text);
    postgres_job_write("", CSV "writer: {" POSTGRES "table: t}");
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server,
                         "SELECT count(*) FROM t WHERE note = repeat('p', place::int) || "
                         "chr(code::int) || repeat('p', place::int % 3)",
                         "200\n");
}

TEST(skips_count_up_to_their_limit_and_the_resume_goes_on)
{
    const postgres_server *const server = postgres_job_begin();
    const char *const step = "reader: {type: csv, path: in.csv, header: false, columns: {n: int}}, "
                             "writer: {" POSTGRES "table: t}, chunk: 2";
    postgres_server_run(server, "CREATE TABLE t (n int CHECK (n <> 4))");
    write_text("in.csv", "1\n2\nx\n4\ny\n6\n");
    postgres_job_write("", "%s, skip: {limit: 1}", step);
    assert_exit(RUN_STEP(), 1);
    assert_postgres_rows(server, "TABLE t", "1\n2\n");
    postgres_job_write("", "%s, skip: {limit: 3, rejects: rejects.jsonl}", step);
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "TABLE t", "1\n2\n6\n");
    assert_counters("job.yaml", "step", "COMPLETED read=6 filtered=0 skipped=3 written=3");
    assert_contains(read_text("rejects.jsonl"), "violates check constraint");
}

/* The sequence counts every row that the server has looked at, even in what was undone. */
TEST(bad_rows_are_found_without_sending_the_chunk_again_for_each)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server,
                        "CREATE TABLE parent (p int PRIMARY KEY); INSERT INTO parent VALUES (1);"
                        "CREATE TABLE t (seen serial, n int, empty date, p int REFERENCES "
                        "parent DEFERRABLE INITIALLY DEFERRED)");
    assert_exit(run_shell("(echo N,empty,p; seq 5000 | awk '{print ($1 %% 100 ? $1 : \"x\") \",,\" "
                          "($1 == 777 ? 2 : 1)}'; printf '1\\0,,1\\n') >in.csv"),
                0);
    postgres_job_write("", CSV "writer: {" POSTGRES "table: public.t}" SKIPPING);
    assert_exit(RUN_STEP(), 0);
    assert_counters("job.yaml", "step", "read=5001 filtered=0 skipped=52 written=4949");
    assert_postgres_rows(server, "SELECT count(*), sum(n), count(empty), max(seen) < 20000 FROM t",
                         "4949|12374223|0|t\n");
    assert_contains(read_text("rejects.jsonl"), "violates foreign key constraint");
}

TEST(a_key_that_is_wholly_blank_is_a_bad_record)
{
    const postgres_server *const server = postgres_job_begin();
    write_text("in.csv", "id,shop,item\n1,a,\n2,,\n3,,b\n4, ,\n");
    postgres_job_write("", CSV "writer: {" POSTGRES
                               "table: t, mode: upsert, key: [shop, item]}" SKIPPING);
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "SELECT id FROM t ORDER BY id", "1\n3\n");
    assert_counters("job.yaml", "step", "skipped=2 written=2");
}

TEST(an_upsert_lets_the_last_good_row_win)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server,
                        "CREATE TABLE t (id int PRIMARY KEY, new text CHECK (new <> 'bad'),"
                        " kept text); INSERT INTO t VALUES (1, 'old', 'k'), (9, 'old', 'k');"
                        "CREATE TABLE keyless (id int, new text)");
    write_text("in.csv", "id,new\n1,a\n2,bad\n2,b\n1,c\n1,bad\n");
    postgres_job_write("", CSV "writer: {" POSTGRES "table: t, mode: upsert, key: id}" SKIPPING);
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "TABLE t ORDER BY id", "1|c|k\n2|b|\n9|old|k\n");
    assert_counters("job.yaml", "step", "skipped=2 written=3");
    postgres_job_write("", CSV "writer: {" POSTGRES "table: keyless, mode: upsert, key: id}");
    assert_exit_saying(RUN_STEP(), 1, "needs a primary key or unique index");
}

TEST(a_replacement_shows_only_when_it_is_whole)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (9);"
                                "CREATE VIEW v AS TABLE t");
    write_text("in.csv", "id\n1\n2\n1\n");
    postgres_job_write("", CSV "writer: {" POSTGRES "table: t, mode: replace}, chunk: 1");
    assert_exit(RUN_STEP(), 1);
    assert_postgres_rows(server, "TABLE v", "9\n");
    write_text("in.csv", "id\n1\n2\n3\n");
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "TABLE v; SELECT 1 FROM pg_tables WHERE tablename ~ 'staging'",
                         "1\n2\n3\n");
    postgres_server_run(server, "CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)");
    assert_exit_saying(RUN_STEP(), 1, "would change table child");
}

TEST(the_statements_of_a_record_succeed_or_fail_together)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server, "CREATE TABLE a (n int, note text, tag text);"
                                "CREATE TABLE b (n int CHECK (n IN (1, 4)))");
    write_bytes("in.csv", (batchrun_slice){"n,note\n1,\"x\\\t\"\n2,y\n3,z\n4,\n1,\0\n", 30});
    postgres_job_write("tag: {default: t}",
                       CSV "writer: {" POSTGRES "sql: 'insert into a values (:n, :note, :tag); "
                           "insert into b values (:n::int)'}" SKIPPING);
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "TABLE a; TABLE b", "1|x\\\t|t\n4||t\n1\n4\n");
    assert_counters("job.yaml", "step", "skipped=3 written=2");
}

TEST(two_writers_share_a_transaction_and_partitions_share_a_new_table)
{
    const postgres_server *const server = postgres_job_begin();
    postgres_server_run(server,
                        "CREATE TABLE a (n int PRIMARY KEY); CREATE TABLE b (n int REFERENCES a)");
    assert_exit(run_shell("(echo n; seq 20000) >in.csv"), 0);
    postgres_job_write("", CSV "writers: [{" POSTGRES "table: a}, {" POSTGRES "table: b}]");
    assert_exit(RUN_STEP(), 0);
    postgres_job_write("", CSV "writer: {" POSTGRES "table: c}, partition: {by: ranges, count: 4}");
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(
        server, "SELECT sum(n) FROM b; SELECT sum(n::int) FROM c; TABLE batchrun_positions",
        "200010000\n200010000\n");
}

static void assert_fails_saying(const char *address, const char *cause)
{
    const outcome ended = RUN_STEP(text_format("database=%s", address), "-v");
    assert_exit_saying(ended, 1, cause);
    assert_null(strstr(ended.err, "sesame"));
    assert_exit(run_shell("grep -r sesame .batchrun"), 1);
}

TEST(a_refusal_names_its_cause_and_no_password_is_shown_or_stored)
{
    postgres_server *const server = postgres_job_begin();
    const unsigned port = postgres_server_port(server);
    postgres_server_run(server, "CREATE USER guest PASSWORD 'sesame-2'; CREATE TABLE t (n int)");
    write_text("in.csv", "n\n1\n");
    postgres_job_write("database: {}", CSV "writer: {type: postgres, database: '${database}', "
                                           "table: t}, retry: {attempts: 2, delay: 1ms}");
    assert_fails_saying(postgres_server_url_as(server, "tester", "sesame"),
                        "wrong user or password");
    assert_fails_saying(
        text_format("host=127.0.0.1 port=%u user=tester password = 'a sesame'", port),
        "wrong user or password");
    assert_fails_saying(postgres_server_url_as(server, "guest", "sesame-2"),
                        "missing privilege: permission denied for schema public");
    postgres_server_run(server, "GRANT CREATE ON SCHEMA public TO guest");
    assert_fails_saying(postgres_server_url_as(server, "guest", "sesame-2"),
                        "missing privilege: permission denied for table t");

    const char *const bare =
        text_format("database=%s", postgres_server_url_as(server, "tester", NULL));
    assert_exit(RUN_WITH(((launch){.environment = LIST("PGPASSWORD=" POSTGRES_PASSWORD)}),
                         "job.yaml", "step", bare),
                0);
    assert_exit(run_shell("umask 77; echo '*:*:*:*:" POSTGRES_PASSWORD "' >.pgpass"), 0);
    assert_exit(RUN_STEP(bare), 0);
    postgres_server_halt(server);
    assert_fails_saying(postgres_server_url(server), "is unreachable");
}

TEST(a_name_that_the_server_cuts_short_is_found_again)
{
    const postgres_server *const server = postgres_job_begin();
    const char *const name = text_repeat("é", 40);
    write_text("in.csv", text_format("%s\nx\n", name));
    postgres_job_write("", CSV "writer: {" POSTGRES "table: t}");
    assert_exit(RUN_STEP(), 0);
    assert_exit(RUN_STEP(), 0);
    assert_postgres_rows(server, "TABLE t", "x\nx\n");
    postgres_job_write(
        "", "reader: {" POSTGRES "table: t, key: %s}, writer: {type: csv, path: out.csv}", name);
    assert_exit(RUN_STEP(), 0);
    assert_file_text("out.csv", text_format("%s\nx\nx\n", text_repeat("é", 31)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_missing_table_is_created_with_the_declared_types_and_any_text),
        SCRATCH_TEST(a_byte_that_needs_an_escape_is_kept_wherever_it_stands),
        SCRATCH_TEST(skips_count_up_to_their_limit_and_the_resume_goes_on),
        SCRATCH_TEST(bad_rows_are_found_without_sending_the_chunk_again_for_each),
        SCRATCH_TEST(a_key_that_is_wholly_blank_is_a_bad_record),
        SCRATCH_TEST(an_upsert_lets_the_last_good_row_win),
        SCRATCH_TEST(a_replacement_shows_only_when_it_is_whole),
        SCRATCH_TEST(the_statements_of_a_record_succeed_or_fail_together),
        SCRATCH_TEST(two_writers_share_a_transaction_and_partitions_share_a_new_table),
        SCRATCH_TEST(a_refusal_names_its_cause_and_no_password_is_shown_or_stored),
        SCRATCH_TEST(a_name_that_the_server_cuts_short_is_found_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
