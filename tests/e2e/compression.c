/* gzip and zstd, in and out, against the tools of those names. */
#include "support/one_step.h"
#include "support/support.h"

#define SHELL(...) assert_exit(run_shell(__VA_ARGS__), 0)
#define RANGES(...) RUN("jobs.yaml", "ranges", "--fresh", __VA_ARGS__)

static const struct {
    const char *tool, *ending;
} formats[] = {{"gzip", "gz"}, {"zstd", "zst"}};

static void prepare(size_t size)
{
    jobs_copy_built_in();
    prose_write("plain", (prose_shape){.seed = 1, .size = size, .vocabulary = 2000});
    append_text("plain", "\n");
}

TEST(wordsort_gives_the_same_from_every_form)
{
    prepare(700000);
    assert_exit(RUN("jobs.yaml", "wordsort", "input=plain", "output=expected"), 0);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *const tool = formats[i].tool;
        SHELL("%s -c plain >in && batchrun jobs.yaml wordsort input=in output=out", tool);
        assert_same_files("out", "expected");
        SHELL("iconv -t UTF-16 -f UTF-8 plain | %s | batchrun jobs.yaml wordsort input=- "
              "encoding=UTF-16 memory=32MiB output=out.%s && %s -dc out.%s | cmp - expected",
              tool, formats[i].ending, tool, formats[i].ending);
    }
}

TEST(frames_follow_one_another_and_zeros_may_trail)
{
    prepare(300000);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        SHELL("{ %s; head -c 1001 plain | %s; %s </dev/null; tail -c +1002 plain | %s; "
              "head -c 200000 /dev/zero; } >in",
              i ? "printf 'Z*M\\x18\\2\\0\\0\\0hi'" : ":", formats[i].tool, formats[i].tool,
              formats[i].tool);
        assert_exit(RANGES("input=in", "output=out", "range_size=777"), 0);
        assert_same_files("out", "plain");
    }
}

TEST(a_pipe_may_pause_anywhere)
{
    jobs_copy_built_in();
    write_text("a-long-name", "one\ntwo\n");
    SHELL("gzip -c a-long-name a-long-name >in; n=$(stat -c %%s in); "
          "{ for ((i = 0; i < n; i += 1 + i %% 7)); do sleep 0.11; "
          "dd if=in bs=1 skip=$i count=$((1 + i %% 7)) status=none; done; } | "
          "batchrun jobs.yaml ranges input=- output=out");
    assert_file_text("out", "one\ntwo\none\ntwo\n");
}

TEST(a_cut_or_damaged_file_is_an_error)
{
    jobs_copy_built_in();
    write_text("plain", "one\ntwo\n");
    write_text("out", "old");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        SHELL("%s -c plain >whole", formats[i].tool);
        const batchrun_slice whole = read_bytes("whole");
        for (size_t size = i ? 4 : 2; size < whole.size; size++) {
            write_bytes("in", (batchrun_slice){whole.data, size});
            assert_exit_saying(RANGES("input=in", "output=out"), 1, "cut short");
        }
        write_bytes("in", whole);
        damage_file("in", whole.size - (i ? 2 : 6));
        assert_exit_saying(RANGES("input=in", "output=out"), 1, "checksum is wrong");
        SHELL("cat whole plain >in");
        assert_exit_saying(RANGES("input=in", "output=out"), 1, "followed by something else");
    }
    assert_file_text("out", "old");
}

TEST(a_window_that_does_not_fit_is_refused)
{
    prepare(1000);
    SHELL("zstd --long=27 <plain >in");
    assert_exit_saying(RANGES("input=in", "output=out", "memory=64MiB"), 1, "window", "memory");
    assert_exit(RANGES("input=in", "output=out"), 0);
    assert_same_files("out", "plain");
}

TEST(output_bytes_depend_on_the_records_alone)
{
    prepare(5000000);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *const first = text_format("a.%s", formats[i].ending);
        const char *const second = text_format("b.%s", formats[i].ending);
        assert_exit(RANGES("input=plain", text_format("output=%s", first), "--threads=1"), 0);
        assert_exit(RANGES("input=plain", text_format("output=%s", second), "--threads=5",
                           "range_size=70001"),
                    0);
        assert_same_files(first, second);
        SHELL("%s -dc %s | cmp - plain", formats[i].tool, first);
        assert_exit(RANGES("input=/dev/null", text_format("output=%s", first)), 0);
        SHELL("%s -t %s && %s -dc %s | cmp - /dev/null", formats[i].tool, first, formats[i].tool,
              first);
        SHELL("batchrun jobs.yaml ranges input=%s output=again.%s && "
              "%s -dc again.%s | cmp - plain",
              second, formats[i].ending, formats[i].tool, formats[i].ending);
    }
}

TEST(bytes_that_do_not_shrink_are_stored)
{
    jobs_copy_built_in();
    random_source dice = {1};
    uint64_t *const noise = ARENA_NEW(test_pool(), uint64_t, 70000);
    for (size_t i = 0; i < 70000; i++)
        noise[i] = random_next(&dice);
    write_bytes("in", (batchrun_slice){(const char *)noise, 70000 * sizeof *noise});
    append_text("in", "\n");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_exit(RANGES("input=in", text_format("output=out.%s", formats[i].ending)), 0);
        SHELL("%s -dc out.%s | cmp - in", formats[i].tool, formats[i].ending);
    }
}

TEST(rolled_files_and_rejects_are_compressed)
{
    SHELL("printf 'a\\n1\\nx\\n2\\ny\\n3\\n' | gzip >in");
    const char *const reader = "type: csv, path: in, columns: {a: int}";
    const char *const writer = "type: csv, path: out.csv.gz, roll: 2";
    assert_exit(one_step_run(reader, writer, "chunk: 1, skip: {limit: 1, rejects: bad.zst}", 0), 1);
    assert_string_equal(SHELL("zstd -dc bad.zst | grep -c reason").out, "2\n");
    one_step_write(reader, writer, "chunk: 1, skip: {limit: 2, rejects: bad.zst}");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_string_equal(SHELL("zstd -dc bad.zst | grep -c reason").out, "2\n");
    assert_string_equal(SHELL("gzip -dc out-00001.csv.gz out-00002.csv.gz").out, "a\n1\n2\na\n3\n");
}

TEST(other_formats_are_not_taken_for_plain_bytes)
{
    jobs_copy_built_in();
    write_text("in.bz2", "BZh9");
    write_text("in.txt", "a\n");
    assert_exit_saying(RUN("jobs.yaml", "ranges", "input=in.bz2", "output=-"), 1, ".bz2 files");
    assert_exit_saying(RUN("jobs.yaml", "ranges", "input=in.txt", "output=out.XZ"), 1, ".xz files");
    assert_false(file_exists("out.XZ"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(wordsort_gives_the_same_from_every_form),
        SCRATCH_TEST(frames_follow_one_another_and_zeros_may_trail),
        SCRATCH_TEST(a_pipe_may_pause_anywhere),
        SCRATCH_TEST(a_cut_or_damaged_file_is_an_error),
        SCRATCH_TEST(a_window_that_does_not_fit_is_refused),
        SCRATCH_TEST(output_bytes_depend_on_the_records_alone),
        SCRATCH_TEST(bytes_that_do_not_shrink_are_stored),
        SCRATCH_TEST(other_formats_are_not_taken_for_plain_bytes),
        SCRATCH_TEST(rolled_files_and_rejects_are_compressed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
