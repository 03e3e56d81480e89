/* batchrun preview */
#include "support/sqlite_file.h"
#include "support/support.h"

#define assert_shows(ended, expected) assert_string_equal(assert_exit(ended, 0).out, expected)

static void set_up(const char *feed)
{
    write_text("in.csv", feed);
    write_text(
        "jobs.yaml",
        "jobs:\n  load:\n    params: {least: {type: int, default: 2}}\n    steps:\n"
        "      - {name: prepare, tasklet: {type: sql, database: a.db, sql: CREATE TABLE t (n)}}\n"
        "      - name: import\n"
        "        reader: {type: csv, path: in.csv, columns: {n: int}}\n"
        "        processors: [{type: filter, where: 'n >= :least'}, {type: map, fields: {m: n * "
        "2}}]\n"
        "        writers: [{type: sqlite, database: a.db, table: t, where: n = 0},"
        " {type: csv, path: out/a.csv}]\n"
        "        skip: {limit: 1, rejects: out/rejects.jsonl}\n"
        "        expect: {min_read: 1000}\n"
        "      - {name: copy, reader: {type: lines, path: in.csv}, writer: discard}\n");
}

TEST(the_records_after_the_processors_are_shown_and_nothing_is_written)
{
    set_up("n,name\n1,one\n2,two\nx,bad\n30,\"a\nb\"\n");
    const outcome ended = assert_exit_saying(RUN("preview", "jobs.yaml", "load"), 0,
                                             "in.csv:4: skipped: column \"n\"");
    assert_contains(ended.out, "n   name  m\n2   two   4\n30  a");
    assert_int_equal(text_count(ended.out, "\n"), 3);
    assert_int_equal(text_count(ended.err, "rejects.jsonl"), 0);
    assert_shows(run_shell("ls -A"), "in.csv\njobs.yaml\n");
}

TEST(the_step_the_count_and_the_form_can_be_chosen)
{
    set_up(text_format("n\n1\n2\n3\n%s", text_repeat("4\n", 20)));
    assert_int_equal(text_count(assert_exit(RUN("preview", "jobs.yaml", "load"), 0).out, "\n"), 11);
    assert_shows(RUN("preview", "jobs.yaml", "load", "least=3", "--count", "2", "--json"),
                 "[{\"n\":3,\"m\":6},\n{\"n\":4,\"m\":8}]\n");
    assert_shows(RUN("preview", "jobs.yaml", "load", "--step", "copy", "--count", "2"),
                 "line\nn\n1\n");
    assert_shows(RUN("preview", "jobs.yaml", "load", "least=9", "--json"), "[]\n");
    assert_shows(RUN("preview", "jobs.yaml", "load", "least=9"), "n  m\n");
}

TEST(wrong_usage_is_refused)
{
    set_up("n\n1\n");
    assert_exit_saying(RUN("preview", "jobs.yaml", "load", "--step", "inport"), 2, "inport");
    assert_exit_saying(RUN("preview", "jobs.yaml", "load", "--step", "prepare"), 2, "prepare");
    assert_exit_saying(RUN("preview", "jobs.yaml", "load", "--count", "0"), 2, "--count");
    assert_exit_saying(RUN("jobs.yaml", "load", "--step", "copy"), 2, "an option of preview");
    assert_exit_saying(RUN("jobs.yaml", "load", "--count", "1"), 2, "an option of preview");
}

TEST(it_fails_where_a_run_would_but_reads_no_further_than_it_shows)
{
    set_up("n\n2\n3\nx\ny\n");
    assert_exit_saying(RUN("preview", "jobs.yaml", "load"), 1, "in.csv:5", "skip.limit");
    assert_shows(RUN("preview", "jobs.yaml", "load", "--count", "2"), "n  m\n2  4\n3  6\n");
}

TEST(an_incremental_reader_keeps_its_mark)
{
    sqlite_file_run("a.db", "CREATE TABLE t (n); INSERT INTO t VALUES (1), (NULL)");
    write_text("jobs.yaml",
               "jobs: {out: {steps: [{name: only, reader: {type: sqlite, database: "
               "a.db, table: t, incremental: true}, writer: {type: jsonl, path: '-'}}]}}");
    assert_shows(RUN("preview", "jobs.yaml", "out"), "n\n1\nNULL\n");
    assert_shows(RUN("jobs.yaml", "out"), "{\"n\":1}\n{\"n\":null}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_records_after_the_processors_are_shown_and_nothing_is_written),
        SCRATCH_TEST(the_step_the_count_and_the_form_can_be_chosen),
        SCRATCH_TEST(wrong_usage_is_refused),
        SCRATCH_TEST(it_fails_where_a_run_would_but_reads_no_further_than_it_shows),
        SCRATCH_TEST(an_incremental_reader_keeps_its_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
