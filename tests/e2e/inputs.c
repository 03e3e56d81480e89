/* Where a chunk step's bytes come from, and that their order survives any way of cutting them. */
#include "support/support.h"
#include "support/word_oracle.h"

#include "base/clock.h"

#include <string.h>

#define COPY "test.yaml", "copy", "checkpoint=1s"

static const prose_shape text_shape = {.seed = 11, .size = 3 * MIB, .unicode = true};

static void check_copy(const char *text, const char *expected)
{
    jobs_copy_test_file();
    write_text("in.txt", text);
    assert_exit(RUN(COPY), 0);
    assert_file_text("out.txt", expected);
}

TEST(lines_keep_their_order_at_any_threads_and_chunk)
{
    jobs_copy_test_file();
    const batchrun_slice text = prose_write("in.txt", (prose_shape){.seed = 10, .size = 200 * KIB});
    const size_t lines = text_count(text.data, "\n");
    for (const char *const *threads = LIST("1", "2", "7"); *threads; threads++) {
        for (const char *const *chunk = LIST("chunk=1", "chunk=7", "chunk=1000000"); *chunk;
             chunk++) {
            remove_tree("out.txt");
            const outcome ended = RUN(COPY, *chunk, "--threads", *threads, "--json");
            assert_string_equal(
                report_counters(report_parse(assert_exit(ended, 0).out)),
                text_format("copy COMPLETED read=%zu filtered=0 skipped=0 written=%zu\n", lines,
                            lines));
            assert_file_bytes("out.txt", text);
        }
    }
}

TEST(line_ends_and_the_byte_order_mark_are_not_data)
{
    check_copy("\ufeffa\r\n\r\nb\nc", "a\n\nb\nc\n");
    check_copy("\n\n", "\n\n");
    check_copy("", "");
}

TEST(a_line_longer_than_a_range_stays_whole)
{
    const char *const text = text_format("a\n%s\nb\n", text_repeat("long ", 200000));
    check_copy(text, text);
}

TEST(a_line_past_max_record_fails_until_the_limit_is_raised)
{
    jobs_copy_test_file();
    write_text("in.txt", text_format("a\n%s\nb\n", text_repeat("x", 2 * MIB)));
    assert_exit_saying(RUN(COPY), 1, "in.txt:2", "max_record");
    assert_exit(RUN(COPY, "max_record=4MiB"), 0);
    assert_same_files("out.txt", "in.txt");
}

TEST(other_encodings_become_utf8)
{
    jobs_copy_test_file();
    const batchrun_slice text = prose_write("utf8.txt", text_shape);
    for (const char *const *name = LIST("UTF-16", "UTF-16BE", "UTF-32", "GB18030"); *name; name++) {
        assert_exit(run_shell("rm -f out.txt; iconv -f UTF-8 -t %s utf8.txt >in.txt", *name), 0);
        assert_exit(RUN(COPY, text_format("encoding=%s", *name)), 0);
        assert_file_bytes("out.txt", text);
    }
}

TEST(standard_input_reads_like_a_file)
{
    jobs_copy_test_file();
    const batchrun_slice text = prose_write("in.txt", text_shape);
    assert_exit(RUN_WITH((launch){.input = text.data}, COPY, "input=-"), 0);
    assert_file_bytes("out.txt", text);
    assert_exit(run_shell("batchrun test.yaml copy input=- output=again.txt chunk=99999 <in.txt"),
                0);
    assert_file_bytes("again.txt", text);
}

TEST(a_pipe_may_deliver_a_byte_at_a_time)
{
    jobs_copy_built_in();
    const char *const text = "\ufeffDon’t caf\u00e9\r\ncafe\u0301 語 well-known";
    process *const running =
        START_WITH((launch){.open_input = true}, "jobs.yaml", "wordsort", "input=-", "output=-");
    for (size_t i = 0; i < strlen(text); i++) {
        process_send(running, (batchrun_slice){text + i, 1});
        clock_sleep(3 * MILLISECOND);
    }
    assert_string_equal(assert_exit(process_wait(running), 0).out,
                        "caf\u00e9\ndon't\nwell-known\n語\n");
}

TEST(named_pipes_and_process_substitution_read_like_files)
{
    jobs_copy_built_in();
    const prose_shape shape = {.seed = 12, .size = 300 * KIB, .unicode = true};
    const batchrun_slice expected = word_oracle(prose_write("in.txt", shape), (word_settings){0});
    assert_exit(run_shell("mkfifo pipe; cat in.txt >pipe & "
                          "batchrun jobs.yaml wordsort input=pipe output=a.txt && "
                          "batchrun jobs.yaml wordsort input=<(cat in.txt) output=b.txt"),
                0);
    assert_file_bytes("a.txt", expected);
    assert_file_bytes("b.txt", expected);
}

TEST(a_pattern_reads_its_files_in_order_without_joining_their_lines)
{
    jobs_copy_test_file();
    write_text("parts/b.txt", "\ufeffthree\nfour");
    write_text("parts/a.txt", "one\ntwo");
    write_text("parts/c.txt", "");
    write_text("parts/d.txt", "five\n");
    write_text("parts/e.log", "not this\n");
    assert_exit(RUN(COPY, "input=parts/*.txt"), 0);
    assert_file_text("out.txt", "one\ntwo\nthree\nfour\nfive\n");
    assert_exit(RUN("test.yaml", "sort", "input=parts/[ab].txt"), 0);
    assert_file_text("out.txt", "four\t1\none\t1\nthree\t1\ntwo\t1\n");
}

/* So many are loaded ahead, except for the empty and the large ones. */
TEST(many_small_files_keep_their_order_through_a_failure_and_a_repair)
{
    jobs_copy_test_file();
    for (int i = 0; i < 700; i++) {
        const size_t lines = i == 200 ? 80000 : (size_t)i % 7;
        const char *const text = text_repeat(text_format("%d\n", i), lines);
        write_text(text_format("parts/%03d.txt", i), text);
        (i ? append_text : write_text)("expected.txt", text);
    }
    write_text("parts/400.txt", "\xFF\n");
    assert_exit_saying(RUN(COPY, "input=parts/*.txt"), 1, "400.txt:1", "UTF-8");
    write_text("parts/400.txt", "400\n");
    assert_exit(RUN(COPY, "input=parts/*.txt"), 0);
    assert_same_files("out.txt", "expected.txt");
}

TEST(a_pattern_that_matches_nothing_is_an_error)
{
    jobs_copy_test_file();
    assert_exit_saying(RUN(COPY, "input=none-*.txt"), 1, "none-*.txt");
    assert_false(file_exists("out.txt"));
}

TEST(a_double_star_is_refused_rather_than_missing_deeper_files)
{
    jobs_copy_test_file();
    write_text("logs/a", "a\n");
    write_text("logs/old/b", "b\n");
    assert_exit_saying(RUN(COPY, "input=logs/**"), 1, "each level");
}

TEST(a_file_whose_name_looks_like_a_pattern_is_read)
{
    jobs_copy_test_file();
    write_text("notes [final] ü.txt", "line\n");
    assert_exit(RUN(COPY, "input=notes [final] ü.txt"), 0);
    assert_file_text("out.txt", "line\n");
}

TEST(a_list_is_read_in_its_own_order)
{
    write_text("list.yaml", "jobs:\n"
                            "  join:\n"
                            "    steps:\n"
                            "      - name: join\n"
                            "        reader: {type: lines, path: [z.txt, '-', 'a*.txt']}\n"
                            "        writer: {type: lines, path: out.txt}\n");
    write_text("z.txt", "z");
    write_text("a1.txt", "a1\n");
    write_text("a2.txt", "a2\n");
    assert_exit(RUN_WITH((launch){.input = "piped"}, "list.yaml", "join"), 0);
    assert_file_text("out.txt", "z\npiped\na1\na2\n");
}

TEST(paths_are_relative_to_where_they_were_written)
{
    jobs_copy_test_file();
    write_text("in.txt", "beside the job file\n");
    write_text("elsewhere/in.txt", "in the current folder\n");
    const launch elsewhere = {.folder = "elsewhere"};
    assert_exit(RUN_WITH(elsewhere, "../test.yaml", "copy", "output=mine.txt"), 0);
    assert_same_files("elsewhere/mine.txt", "in.txt");
    assert_exit(RUN_WITH(elsewhere, "../test.yaml", "copy", "input=in.txt"), 0);
    assert_same_files("out.txt", "elsewhere/in.txt");
    assert_false(file_exists("elsewhere/.batchrun"));
}

TEST(a_byte_order_mark_that_contradicts_the_encoding_is_named)
{
    jobs_copy_built_in();
    write_text("in.txt", "\xEF\xBB\xBFMüller");
    assert_exit_saying(RUN("jobs.yaml", "wordsort", "input=in.txt", "output=-", "encoding=latin-1"),
                       1, "byte order mark says UTF-8");
    assert_string_equal(
        RUN("jobs.yaml", "wordsort", "input=in.txt", "output=-", "encoding=utf-8-sig").out,
        "müller\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_byte_order_mark_that_contradicts_the_encoding_is_named),
        SCRATCH_TEST(lines_keep_their_order_at_any_threads_and_chunk),
        SCRATCH_TEST(line_ends_and_the_byte_order_mark_are_not_data),
        SCRATCH_TEST(a_line_longer_than_a_range_stays_whole),
        SCRATCH_TEST(a_line_past_max_record_fails_until_the_limit_is_raised),
        SCRATCH_TEST(other_encodings_become_utf8),
        SCRATCH_TEST(standard_input_reads_like_a_file),
        SCRATCH_TEST(a_pipe_may_deliver_a_byte_at_a_time),
        SCRATCH_TEST(named_pipes_and_process_substitution_read_like_files),
        SCRATCH_TEST(a_pattern_reads_its_files_in_order_without_joining_their_lines),
        SCRATCH_TEST(many_small_files_keep_their_order_through_a_failure_and_a_repair),
        SCRATCH_TEST(a_pattern_that_matches_nothing_is_an_error),
        SCRATCH_TEST(a_double_star_is_refused_rather_than_missing_deeper_files),
        SCRATCH_TEST(a_file_whose_name_looks_like_a_pattern_is_read),
        SCRATCH_TEST(a_list_is_read_in_its_own_order),
        SCRATCH_TEST(paths_are_relative_to_where_they_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
