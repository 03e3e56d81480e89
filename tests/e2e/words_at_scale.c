/* wordsort on more than fits in its memory. `make test-large` does the same with gigabytes. */
#include "support/support.h"
#include "support/word_oracle.h"

#define WORDSORT "jobs.yaml", "wordsort", "input=in.txt", "output=out.txt"

static const prose_shape spilling = {.seed = 4, .size = (SANITIZED ? 6 : 16) * MIB};

static void check_peak(const char *memory, size_t cap)
{
    if (SANITIZED)
        test_skip("a sanitizer's own memory hides the program's");
    const launch measured = {.measure_memory = true};
    const outcome ended = RUN_WITH(measured, WORDSORT, memory, "--threads", "16");
    assert_in_range(assert_exit(ended, 0).peak_memory, MIB, cap);
}

TEST(spilled_runs_merge_to_the_right_counts_even_with_few_descriptors)
{
    jobs_copy_built_in();
    const batchrun_slice text = prose_write("in.txt", spilling);
    const batchrun_slice expected = word_oracle(text, (word_settings){.counts = true});
    assert_exit(RUN_WITH((launch){.max_descriptors = 32}, WORDSORT, "memory=16MiB", "counts=true"),
                0);
    assert_file_bytes("out.txt", expected);
    remove_tree("out.txt");
    assert_exit(RUN(WORDSORT, "memory=4GiB", "counts=true"), 0);
    assert_file_bytes("out.txt", expected);
}

TEST(hundreds_of_runs_merge_with_few_descriptors)
{
    jobs_copy_test_file();
    const batchrun_slice text =
        prose_write("in.txt", (prose_shape){.seed = 5, .size = 600 * KIB, .vocabulary = 30000});
    launch how = fault_launch((fault){.kind = FAULT_NONE});
    how.max_descriptors = 32;
    assert_exit(RUN_WITH(how, "test.yaml", "sort", "chunk=40"), 0);
    assert_file_bytes("out.txt", word_oracle(text, (word_settings){.counts = true}));
}

TEST(spilled_runs_merge_in_dictionary_order)
{
    jobs_copy_built_in();
    const batchrun_slice text =
        prose_write("in.txt", (prose_shape){.seed = 6, .size = spilling.size / 3, .unicode = true});
    assert_exit(RUN(WORDSORT, "memory=16MiB", "order=dictionary"), 0);
    assert_file_bytes("out.txt", word_oracle(text, (word_settings){.dictionary = true}));
}

TEST(resident_memory_stays_under_the_cap)
{
    jobs_copy_built_in();
    prose_write("in.txt", (prose_shape){.seed = 7, .size = (SANITIZED ? 0 : 60) * MIB});
    check_peak("memory=16MiB", 16 * MIB);
    check_peak("memory=40MiB", 40 * MIB);
}

TEST(a_line_longer_than_memory_is_no_obstacle)
{
    jobs_copy_built_in();
    const prose_shape shape = {
        .seed = 8, .size = 100 * KIB, .vocabulary = 5000, .unicode = true, .one_line = true};
    const batchrun_slice piece = prose_make(shape);
    write_text("in.txt", text_repeat(piece.data, 200));
    assert_exit(RUN(WORDSORT, "memory=16MiB"), 0);
    assert_file_bytes("out.txt", word_oracle(piece, (word_settings){0}));
    check_peak("memory=16MiB", 16 * MIB);
}

TEST(words_of_a_megabyte_pass_at_the_least_memory)
{
    jobs_copy_built_in();
    const char *const stem = text_repeat("Ab", 499999), *const accented = text_repeat("É", 500000);
    for (int i = 0; i < 12; i++)
        append_text("in.txt", text_format("a %s%c, z %s\n", stem, 'k' - i % 9, accented));
    const batchrun_slice text = read_bytes("in.txt");
    assert_exit(RUN(WORDSORT, "memory=16MiB", "counts=true"), 0);
    assert_file_bytes("out.txt", word_oracle(text, (word_settings){.counts = true}));
    assert_exit(RUN(WORDSORT, "memory=16MiB", "order=dictionary"), 0);
    assert_file_bytes("out.txt", word_oracle(text, (word_settings){.dictionary = true}));
    check_peak("memory=16MiB", 16 * MIB);
}

TEST(a_word_past_the_limit_is_refused_with_its_place)
{
    jobs_copy_built_in();
    write_text("in.txt", text_format("first\n%s\n", text_repeat("abcdefgh", 3 * MIB)));
    write_text("out.txt", "old\n");
    assert_exit_saying(RUN(WORDSORT, "memory=16MiB"), 1, "in.txt:2", "hint:");
    assert_file_text("out.txt", "old\n");
}

TEST(other_files_in_the_workdir_are_untouched)
{
    jobs_copy_built_in();
    prose_write("in.txt", (prose_shape){.seed = 9, .size = 100 * KIB});
    const char *const *const others = LIST("spill/1", "spill/run-0.tmp", "spill/split/0");
    for (const char *const *path = others; *path; path++)
        write_text(*path, *path);
    const fault in_workdir = {FAULT_KILL, .at = 1, .call = "write", .path = "*/spill/*"};
    assert_int_equal(RUN_WITH(fault_launch(in_workdir), WORDSORT, "workdir=spill").signal, SIGKILL);
    assert_exit(RUN(WORDSORT, "workdir=spill"), 0);
    for (const char *const *path = others; *path; path++)
        assert_file_text(*path, *path);
    assert_int_equal(list_length(list_files("spill")), list_length(others));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(spilled_runs_merge_to_the_right_counts_even_with_few_descriptors),
        SCRATCH_TEST(hundreds_of_runs_merge_with_few_descriptors),
        SCRATCH_TEST(spilled_runs_merge_in_dictionary_order),
        SCRATCH_TEST(resident_memory_stays_under_the_cap),
        SCRATCH_TEST(a_line_longer_than_memory_is_no_obstacle),
        SCRATCH_TEST(words_of_a_megabyte_pass_at_the_least_memory),
        SCRATCH_TEST(a_word_past_the_limit_is_refused_with_its_place),
        SCRATCH_TEST(other_files_in_the_workdir_are_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
