/* Each kind of output, after the power has failed at any moment. */
#include "support/power.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>
#include <unistd.h>

#define TEXT "pear apple\nfig\napple\nplum fig\napple\n"
#define FEED "id,n\n1,1\n2,x\n3,1\n4,0\n5,1\n6,1\n"
#define READ_FEED                                                                                  \
    "name: s, chunk: 3, checkpoint: chunk, skip: {limit: 9, rejects: bad/rejects.jsonl},"          \
    " reader: {type: csv, path: in.csv, columns: {id: int, n: int}}"
#define JOB LIST("job.yaml", "j")

static void write_steps(const char *steps)
{
    write_text("job.yaml", text_format("jobs: {j: {steps: [%s]}}", steps));
}

TEST(wordsort_survives)
{
    jobs_copy_built_in();
    write_text("in.txt", TEXT);
    power_cut_everywhere((power_job){
        LIST("jobs.yaml", "wordsort", "input=in.txt", "workdir=.spill"), LIST("out/words.txt"),
        .vital = LIST("out", "out/*", ".", "*/state.db"), .killed_at = "."});
    assert_file_text("out/words.txt", "apple\nfig\npear\nplum\n");
}

TEST(a_sort_that_replaces_its_input_survives)
{
    jobs_copy_test_file();
    write_text("in.txt", TEXT);
    power_cut_everywhere((power_job){LIST("test.yaml", "sort", "output=in.txt", "chunk=3"),
                                     .outputs = LIST("in.txt")});
    assert_file_text("in.txt", "apple\t3\nfig\t2\npear\t1\nplum\t1\n");
}

/* Large enough for its end to be written past the page cache. */
TEST(ranges_survives)
{
    jobs_copy_built_in();
    write_text("in.txt", text_repeat(text_format("%0999d\n", 7), 5500));
    write_text("out.txt", "old\n");
    power_cut_everywhere((power_job){
        LIST("jobs.yaml", "ranges", "input=in.txt", "output=out.txt", "range_size=1MiB"),
        .outputs = LIST("out.txt")});
    assert_same_files("out.txt", "in.txt");
}

TEST(rolled_files_and_rejects_survive)
{
    write_text("in.csv", FEED);
    write_text("out/00001.csv", "old\n");
    write_steps("{" READ_FEED ", writer: {type: csv, path: 'out/{n}.csv', roll: 3}}");
    power_cut_everywhere(
        (power_job){JOB, .outputs = LIST("out/00001.csv", "out/00002.csv", "bad/rejects.jsonl")});
    assert_file_text("out/00001.csv", "id,n\n1,1\n3,1\n4,0\n");
    assert_file_text("out/00002.csv", "id,n\n5,1\n6,1\n");
    assert_int_equal(text_count(read_text("bad/rejects.jsonl"), "\n"), 1);
}

/* A little over one batch, so checkpoints fall before and after one is compressed. */
TEST(a_compressed_output_survives)
{
    write_text("in.txt", text_repeat(text_format("%099d\n", 7), 26000));
    write_steps("{name: s, checkpoint: chunk, writer: {type: lines, path: out.gz},"
                " reader: {type: bytes, path: in.txt, range_size: 1200000}}");
    power_cut_everywhere((power_job){JOB, .outputs = LIST("out.gz")});
    assert_exit(run_shell("gzip -dc out.gz | cmp - in.txt"), 0);
}

static int add_line(void *text, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(const char **)text = text_format("%s%s\n", *(const char **)text, values[0]);
    return SQLITE_OK;
}

/* A damaged database is a finding here, and must not end the test. */
static const char *describe_table(void)
{
    const char *text = "";
    sqlite3 *handle = NULL;
    if (sqlite3_open("db/a.db", &handle) ||
        sqlite3_exec(handle,
                     "PRAGMA synchronous = OFF; PRAGMA integrity_check;"
                     "SELECT name FROM sqlite_master; SELECT id FROM t",
                     add_line, (void *)&text, NULL))
        text = text_format("%s\n", sqlite3_errmsg(handle));
    sqlite3_close(handle);
    return text;
}

static void cut_power_during_load(const char *more)
{
    write_text("in.csv", FEED);
    write_text("db/a.db", "");
    sqlite_file_run("db/a.db", "CREATE TABLE t (id INT, n INT CHECK (n))");
    write_steps(text_format(
        "{" READ_FEED ", writer: {type: sqlite, database: db/a.db, table: t}, %s}", more));
    power_cut_everywhere((power_job){JOB, LIST("bad/rejects.jsonl"), .describe = describe_table,
                                     .vital = LIST("db/a.db"), .killed_at = "db"});
    assert_rows("db/a.db", "SELECT id FROM t", "1\n3\n5\n6\n");
    assert_int_equal(text_count(read_text("bad/rejects.jsonl"), "\n"), 2);
}

TEST(a_load_with_rejects_survives)
{
    cut_power_during_load("");
}

TEST(a_staged_load_survives)
{
    cut_power_during_load("expect: {min_read: 1}");
}

/* in/b has arrived already, so its move is a removal. A link is copied, as to another disk. */
TEST(moves_copies_and_removals_survive)
{
    write_text("in/a", "a\n");
    write_text("in/b", "b\n");
    write_text("done/b", "b\n");
    write_text("old/c", "c\n");
    write_text("d", "d\n");
    MUST(symlink("../d", "in/d") == 0);
    write_steps("{name: move, tasklet: {type: files, move: in/*, to: done/}},"
                "{name: copy, tasklet: {type: files, copy: done/a, to: copies/}},"
                "{name: remove, tasklet: {type: files, remove: old/*}}");
    power_cut_everywhere((power_job){
        JOB,
        .outputs = LIST("in/a", "in/b", "done/a", "in/d", "done/b", "done/d", "copies/a", "old/c"),
        .killed_at = "copies"});
    assert_file_text("done/a", "a\n");
    assert_file_text("copies/a", "a\n");
    assert_false(file_exists("in/a") || file_exists("in/b") || file_exists("old/c"));
}

/* Only an add that had not returned is made again. It may then count as coalesced. */
static const char *describe_items(void)
{
    const char *const text = RUN_WITH(fault_launch((fault){0}), "queue", "job.yaml", "q").out;
    return text_format("%.*s\n", (int)((strstr(text, "coalesced") ?: text) - text), text);
}

TEST(an_add_that_returned_is_drained_once)
{
    write_steps("{name: s, chunk: 1, checkpoint: chunk, reader: {type: queue, queue: q},"
                " writer: {type: jsonl, path: out}}");
    power_cut_everywhere((power_job){JOB, LIST("out"),
                                     .before = {LIST("enqueue", "job.yaml", "q", "a", "{\"n\":1}"),
                                                LIST("enqueue", "job.yaml", "q", "b", "{\"n\":2}")},
                                     .describe = describe_items, .killed_at = "*.queues-journal"});
    assert_file_text("out", "{\"n\":1}\n{\"n\":2}\n");
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(wordsort_survives),
        SCRATCH_TEST(a_sort_that_replaces_its_input_survives),
        SCRATCH_TEST(ranges_survives),
        SCRATCH_TEST(rolled_files_and_rejects_survive),
        SCRATCH_TEST(a_compressed_output_survives),
        SCRATCH_TEST(a_load_with_rejects_survives),
        SCRATCH_TEST(a_staged_load_survives),
        SCRATCH_TEST(moves_copies_and_removals_survive),
        SCRATCH_TEST(an_add_that_returned_is_drained_once),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
