/* Several writers in one step, and values of every kind. */
#include "support/sqlite_file.h"
#include "support/support.h"

static outcome run_writers(const char *writers, const char *more)
{
    write_text("job.yaml", text_format("jobs: {step: {steps: [{name: only, writers: [%s], reader: "
                                       "{type: csv, path: in.csv, columns: {n: int}}, %s}]}}",
                                       writers, more));
    return RUN("job.yaml", "step");
}

TEST(a_record_counts_once_however_many_writers_take_it)
{
    write_text("in.csv", "n\n1\n2\n3\n4\n5\n6\n");
    assert_exit(run_writers("{type: csv, path: a.csv, where: n % 2 = 0},"
                            "{type: jsonl, path: b.jsonl, where: n % 3 = 0},"
                            "{type: csv, path: c.csv, where: n > 9}",
                            ""),
                0);
    assert_file_text("a.csv", "n\n2\n4\n6\n");
    assert_file_text("b.jsonl", "{\"n\":3}\n{\"n\":6}\n");
    assert_file_text("c.csv", "n\n");
    assert_counters("job.yaml", "step", "only COMPLETED read=6 filtered=2 skipped=0 written=4\n");
    assert_exit(run_writers("{type: csv, path: a.csv, where: n = 1}, discard", ""), 0);
    assert_counters("job.yaml", "step", "only COMPLETED read=6 filtered=0 skipped=0 written=6\n");
}

TEST(a_record_that_several_writers_refuse_is_one_reject)
{
    sqlite_file_run("a.db", "CREATE TABLE t (n CHECK (n != 2)); CREATE TABLE u (n CHECK (n < 2))");
    write_text("in.csv", "n\n1\n2\n3\n");
    assert_exit(run_writers("{type: sqlite, database: a.db, table: t},"
                            "{type: sqlite, database: a.db, table: u}, {type: csv, path: a.csv}",
                            "skip: {limit: 2, rejects: rejects.jsonl}"),
                0);
    assert_rows("a.db", "SELECT * FROM t; SELECT * FROM u", "1\n3\n1\n");
    assert_file_text("a.csv", "n\n1\n2\n3\n");
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), 2);
    assert_counters("job.yaml", "step", "only COMPLETED read=3 filtered=0 skipped=2 written=1\n");
}

TEST(a_condition_that_fails_on_a_record_makes_it_a_reject)
{
    write_text("in.csv", "n\n1\n-9223372036854775808\n0\n");
    assert_exit(run_writers("{type: csv, path: a.csv, where: abs(n) > 0},"
                            "{type: csv, path: b.csv, where: abs(n) > 5}",
                            "skip: {limit: 1}"),
                0);
    assert_file_text("a.csv", "n\n1\n");
    assert_counters("job.yaml", "step", "only COMPLETED read=3 filtered=1 skipped=1 written=1\n");
}

TEST(a_chunk_that_a_later_writer_fails_is_taken_back_from_the_earlier_ones)
{
    static const char writers[] =
        "{type: csv, path: a.csv}, {type: sqlite, database: a.db, table: t},"
        "{type: sqlite, database: b.db, table: t}";
    sqlite_file_run("b.db", "CREATE TABLE t (n UNIQUE); INSERT INTO t VALUES (4)");
    write_text("in.csv", "n\n1\n2\n3\n4\n5\n");
    assert_exit_saying(run_writers(writers, "chunk: 2"), 1, "in.csv:5");
    assert_rows("a.db", "SELECT * FROM t", "1\n2\n");
    assert_rows("b.db", "DELETE FROM t WHERE n = 4; SELECT * FROM t", "1\n2\n");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_file_text("a.csv", "n\n1\n2\n3\n4\n5\n");
    assert_rows("a.db", "SELECT * FROM t", "1\n2\n3\n4\n5\n");
    assert_rows("b.db", "SELECT * FROM t", "1\n2\n3\n4\n5\n");
}

TEST(two_writers_cannot_share_a_file)
{
    assert_exit_saying(run_writers("{type: csv, path: a}, {type: jsonl, path: ./a}", ""), 2,
                       "twice");
    assert_exit_saying(run_writers("{type: csv, path: a}", "skip: {rejects: a}"), 2, "twice");
}

TEST(values_of_every_kind_are_sorted_and_split_as_their_text)
{
    static const char job[] =
        "jobs: {sort: {steps: [{name: runs, reader: {type: jsonl, path: in.jsonl}, processors: "
        "[%s], writer: sorted-runs}, {name: merge, tasklet: {type: merge-runs, from: runs, "
        "path: out.txt}}]}}";
    write_text("in.jsonl", "{\"v\":12}\n{\"v\":1.50}\n{\"v\":true}\n{\"v\":null}\n{\"v\":\"b\"}\n"
                           "{\"v\":[7,\"c\"]}\n{\"v\":false}\n");
    write_text("job.yaml", text_format(job, ""));
    assert_exit(RUN("job.yaml", "sort"), 0);
    assert_file_text("out.txt", "\n1.50\n12\n[7,\"c\"]\nb\nfalse\ntrue\n");
    write_text("job.yaml", text_format(job, "words"));
    assert_exit(RUN("job.yaml", "sort"), 0);
    assert_file_text("out.txt", "1\n12\n50\n7\nb\nc\nfalse\ntrue\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_record_counts_once_however_many_writers_take_it),
        SCRATCH_TEST(a_record_that_several_writers_refuse_is_one_reject),
        SCRATCH_TEST(a_condition_that_fails_on_a_record_makes_it_a_reject),
        SCRATCH_TEST(a_chunk_that_a_later_writer_fails_is_taken_back_from_the_earlier_ones),
        SCRATCH_TEST(two_writers_cannot_share_a_file),
        SCRATCH_TEST(values_of_every_kind_are_sorted_and_split_as_their_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
