/* Power cuts for what the jobs of sweep.c lack: large outputs, files that a job replaces or moves,
 * and commands that come before it. An argument is a pattern for the names of tests. */
#include "support/power.h"
#include "support/support.h"

#include <string.h>
#include <unistd.h>

#define JOB LIST("job.yaml", "j")

static void write_steps(const char *steps)
{
    write_text("job.yaml", text_format("jobs: {j: {steps: [%s]}}", steps));
}

TEST(a_sort_that_replaces_its_input_survives)
{
    jobs_copy_test_file();
    write_text("in.txt", "pear apple\nfig\napple\nplum fig\napple\n");
    power_cut_everywhere((swept_job){LIST("test.yaml", "sort", "output=in.txt", "chunk=3"),
                                     .outputs = LIST("in.txt")});
    assert_file_text("in.txt", "apple\t3\nfig\t2\npear\t1\nplum\t1\n");
}

/* Large enough for its end to be written past the page cache. */
TEST(a_large_output_survives)
{
    jobs_copy_built_in();
    write_text("in.txt", text_repeat(text_format("%0999d\n", 7), 5500));
    write_text("out.txt", "old\n");
    power_cut_everywhere((swept_job){
        LIST("jobs.yaml", "ranges", "input=in.txt", "output=out.txt", "range_size=1MiB"),
        .outputs = LIST("out.txt")});
    assert_same_files("out.txt", "in.txt");
}

/* A little over one batch, so checkpoints fall before and after one is compressed. */
TEST(a_compressed_output_survives)
{
    write_text("in.txt", text_repeat(text_format("%099d\n", 7), 26000));
    write_steps("{name: s, checkpoint: chunk, writer: {type: lines, path: out.gz},"
                " reader: {type: bytes, path: in.txt, range_size: 1200000}}");
    power_cut_everywhere((swept_job){JOB, .outputs = LIST("out.gz")});
    assert_exit(run_shell("gzip -dc out.gz | cmp - in.txt"), 0);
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
    power_cut_everywhere((swept_job){
        JOB,
        .outputs = LIST("in/a", "in/b", "done/a", "in/d", "done/b", "done/d", "copies/a", "old/c"),
        .killed_at = "copies"});
    assert_file_text("done/a", "a\n");
    assert_file_text("copies/a", "a\n");
    assert_false(file_exists("in/a") || file_exists("in/b") || file_exists("old/c"));
}

/* Only an add that had not returned is made again. It may then count as coalesced. */
static const char *describe_items(void *unused)
{
    (void)unused;
    const char *const text = RUN_WITH(fault_launch((fault){0}), "queue", "job.yaml", "q").out;
    return text_format("%.*s\n", (int)((strstr(text, "coalesced") ?: text) - text), text);
}

TEST(an_add_that_returned_is_drained_once)
{
    write_steps("{name: s, chunk: 1, checkpoint: chunk, reader: {type: queue, queue: q},"
                " writer: {type: jsonl, path: out}}");
    power_cut_everywhere((swept_job){JOB, LIST("out"),
                                     .before = {LIST("enqueue", "job.yaml", "q", "a", "{\"n\":1}"),
                                                LIST("enqueue", "job.yaml", "q", "b", "{\"n\":2}")},
                                     .describe = describe_items, .killed_at = "*.queues-journal"});
    assert_file_text("out", "{\"n\":1}\n{\"n\":2}\n");
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_sort_that_replaces_its_input_survives),
        SCRATCH_TEST(a_large_output_survives),
        SCRATCH_TEST(a_compressed_output_survives),

        SCRATCH_TEST(moves_copies_and_removals_survive),
        SCRATCH_TEST(an_add_that_returned_is_drained_once),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
