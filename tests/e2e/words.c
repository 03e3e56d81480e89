/* The word rule and wordsort's parameters, through the real program. */
#include "support/one_step.h"
#include "support/support.h"
#include "support/word_oracle.h"

#define WORDSORT "jobs.yaml", "wordsort", "input=in.txt", "output=out.txt"

static void sort_with(launch how, const char *const *params)
{
    jobs_copy_built_in();
    remove_tree("out.txt");
    assert_exit(run_batchrun(how, list_join(LIST(WORDSORT), params)), 0);
}

static void check_words(const char *text, const char *param, const char *expected)
{
    write_text("in.txt", text);
    sort_with((launch){0}, LIST(param));
    assert_file_text("out.txt", expected);
}

static void check_against_oracle(word_settings settings, const char *const *params)
{
    const prose_shape shape = {.seed = 1, .size = 600 * KIB, .vocabulary = 20000, .unicode = true};
    const batchrun_slice text = prose_write("in.txt", shape);
    sort_with((launch){0}, params);
    assert_file_bytes("out.txt", word_oracle(text, settings));
}

TEST(without_parameters_the_sample_is_sorted)
{
    jobs_copy_built_in();
    assert_exit(RUN("jobs.yaml", "wordsort"), 0);
    assert_true(size_of_file("out/words.txt") > 0);
    assert_file_bytes("out/words.txt",
                      word_oracle(read_bytes("jobs/wordsort/sample.txt"), (word_settings){0}));
}

TEST(punctuation_separates_and_case_folds)
{
    check_words("Pear, apple. \"pear\": APPLE; fig", NULL, "apple\nfig\npear\n");
}

TEST(apostrophes_and_hyphens_join_only_inside_a_word)
{
    check_words("don’t don't 'tis well-known end--start _odd_ (why?)", NULL,
                "don't\nend\nodd\nstart\ntis\nwell-known\nwhy\n");
}

TEST(composed_decomposed_and_capital_spellings_are_one_word)
{
    check_words("caf\u00e9 cafe\u0301 CAF\u00c9 CAFE\u0301", "counts=true", "caf\u00e9\t4\n");
}

TEST(a_file_as_editors_save_it_gives_the_clean_words)
{
    const char *const text = "\ufeffone\ttwo\r\nthree\u00a0four\r\n\r\nfive";
    check_words(text, NULL, "five\nfour\none\nthree\ntwo\n");
    check_words(text, "separators=,", "five\nfour\none\nthree\ntwo\n");
}

TEST(a_file_without_words_gives_an_empty_output)
{
    for (const char *const *text = LIST("", "\ufeff", "\n", "... -- '' ,;!? — «»\n"); *text; text++)
        check_words(*text, NULL, "");
}

TEST(a_nul_byte_separates_words)
{
    static const char text[] = "pear\0apple and fig";
    write_bytes("in.txt", (batchrun_slice){text, sizeof text - 1});
    sort_with((launch){0}, NULL);
    assert_file_text("out.txt", "and\napple\nfig\npear\n");
}

TEST(each_parameter_does_what_its_help_says)
{
    check_words("b B a A b", "case=keep", "A\nB\na\nb\n");
    check_words("b B a A b", "counts=true", "a\t2\nb\t3\n");
    check_words("zoo étude etude eux Été", NULL, "etude\neux\nzoo\nétude\nété\n");
    check_words("zoo étude etude eux Été", "order=dictionary", "été\netude\nétude\neux\nzoo\n");
    check_words("(why?) end--start, \"a\":b;_c_.", "separators=,.:;\"",
                "(why?)\n_c_\na\nb\nend--start\n");
}

TEST(the_defaults_agree_with_the_oracle)
{
    check_against_oracle((word_settings){0}, NULL);
}

TEST(kept_case_with_counts_agrees_with_the_oracle)
{
    check_against_oracle((word_settings){.keep_case = true, .counts = true},
                         LIST("case=keep", "counts=true"));
}

TEST(dictionary_order_agrees_with_the_oracle)
{
    check_against_oracle((word_settings){.dictionary = true}, LIST("order=dictionary"));
    check_against_oracle((word_settings){.dictionary = true, .keep_case = true, .counts = true},
                         LIST("order=dictionary", "case=keep", "counts=true"));
}

TEST(separators_agree_with_the_oracle)
{
    check_against_oracle((word_settings){.separators = ",.:;\""}, LIST("separators=,.:;\""));
    check_against_oracle((word_settings){.separators = "—«-。", .counts = true},
                         LIST("separators=—«-。", "counts=true"));
}

TEST(bytes_do_not_depend_on_memory_threads_locale_or_kernel)
{
    const prose_shape shape = {.seed = 2, .size = MIB, .unicode = true};
    const batchrun_slice expected = word_oracle(prose_write("in.txt", shape), (word_settings){0});
    const char *const *const variants[][2] = {
        {LIST("LANG=C", "BATCHRUN_KERNEL=portable"), LIST("memory=16MiB", "--threads", "1")},
        {LIST("LC_ALL=C.UTF-8", "BATCHRUN_KERNEL=avx2"), LIST("memory=4GiB", "--threads", "3")},
        {LIST("LC_ALL=tr_TR.UTF-8"), LIST("memory=16MiB", "--threads", "64")},
        {LIST("LANG=de_DE.ISO-8859-1"), LIST("--threads", "8")},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        sort_with((launch){.environment = variants[i][0]}, variants[i][1]);
        assert_file_bytes("out.txt", expected);
    }
}

TEST(latin1_is_refused_at_its_byte_until_it_is_named)
{
    jobs_copy_built_in();
    write_text("in.txt", text_format("%sK\xe4"
                                     "fer\n",
                                     text_repeat("plain\n", 100000)));
    assert_exit_saying(RUN(WORDSORT), 1, "in.txt:100001", "byte 600001", "encoding");
    assert_false(file_exists("out.txt"));
    sort_with((launch){0}, LIST("encoding=latin1"));
    assert_file_text("out.txt", "käfer\nplain\n");
}

TEST(utf16_is_refused_until_it_is_named)
{
    jobs_copy_built_in();
    const prose_shape shape = {.seed = 3, .size = 700 * KIB, .vocabulary = 500, .unicode = true};
    const batchrun_slice text = prose_write("utf8.txt", shape);
    assert_exit(run_shell("iconv -f UTF-8 -t UTF-16 utf8.txt >in.txt"), 0);
    assert_exit_saying(RUN(WORDSORT), 1, "in.txt", "byte 0", "encoding");
    sort_with((launch){0}, LIST("encoding=UTF-16", "counts=true"));
    assert_file_bytes("out.txt", word_oracle(text, (word_settings){.counts = true}));
}

TEST(utf16_without_a_mark_is_not_taken_for_single_letters)
{
    jobs_copy_built_in();
    assert_exit(run_shell("echo 'plain words here' | iconv -t UTF-16LE >in.txt"), 0);
    assert_exit_saying(RUN(WORDSORT), 1, "in.txt", "encoding");
    sort_with((launch){0}, LIST("encoding=UTF-16LE"));
    assert_file_text("out.txt", "here\nplain\nwords\n");
}

TEST(the_verdict_on_nul_bytes_is_the_same_for_any_chunks)
{
    const char *const from = "type: lines, path: in.txt", *const to = "type: lines, path: out.txt";
    for (const char *const *chunks = LIST("", "chunk: 1"); *chunks; chunks++) {
        write_bytes("in.txt", (batchrun_slice){"\n\0a\0b\0\n\0", 8});
        assert_exit_saying(one_step_run(from, to, *chunks, 0), 1, "byte 1", "UTF-16LE");
        write_bytes("in.txt", (batchrun_slice){"a\0b\n\0\0 and a good deal more\n", 28});
        assert_exit(one_step_run(from, to, *chunks, 0), 0);
        assert_same_files("out.txt", "in.txt");
    }
}

TEST(a_character_cut_short_by_the_end_is_refused)
{
    jobs_copy_built_in();
    write_text("in.txt", "some caf\xc3");
    assert_exit_saying(RUN(WORDSORT), 1, "byte 8", "encoding");
}

static outcome split_field(const char *reader, const char *field)
{
    return one_step_run(text_format("type: %s, path: in.txt", reader), "type: lines, path: out.txt",
                        text_format("processors: [{type: words, field: %s}]", field), 0);
}

TEST(the_field_to_split_must_be_one_that_the_records_have)
{
    write_text("in.txt", "{\"title\": \"One\", \"body\": \"Two three\"}\n");
    assert_exit(split_field("jsonl", "body"), 0);
    assert_file_text("out.txt", "two\nthree\n");
    assert_exit(split_field("lines", "line"), 0);
    assert_file_text("out.txt", "title\none\nbody\ntwo\nthree\n");
    assert_exit_saying(split_field("lines", "body"), 2, "no field \"body\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(without_parameters_the_sample_is_sorted),
        SCRATCH_TEST(punctuation_separates_and_case_folds),
        SCRATCH_TEST(apostrophes_and_hyphens_join_only_inside_a_word),
        SCRATCH_TEST(composed_decomposed_and_capital_spellings_are_one_word),
        SCRATCH_TEST(a_file_as_editors_save_it_gives_the_clean_words),
        SCRATCH_TEST(a_file_without_words_gives_an_empty_output),
        SCRATCH_TEST(a_nul_byte_separates_words),
        SCRATCH_TEST(each_parameter_does_what_its_help_says),
        SCRATCH_TEST(the_defaults_agree_with_the_oracle),
        SCRATCH_TEST(kept_case_with_counts_agrees_with_the_oracle),
        SCRATCH_TEST(dictionary_order_agrees_with_the_oracle),
        SCRATCH_TEST(separators_agree_with_the_oracle),
        SCRATCH_TEST(bytes_do_not_depend_on_memory_threads_locale_or_kernel),
        SCRATCH_TEST(latin1_is_refused_at_its_byte_until_it_is_named),
        SCRATCH_TEST(utf16_is_refused_until_it_is_named),
        SCRATCH_TEST(utf16_without_a_mark_is_not_taken_for_single_letters),
        SCRATCH_TEST(the_verdict_on_nul_bytes_is_the_same_for_any_chunks),
        SCRATCH_TEST(a_character_cut_short_by_the_end_is_refused),
        SCRATCH_TEST(the_field_to_split_must_be_one_that_the_records_have),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
