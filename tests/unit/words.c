/* The words processor, by example. */

#include "support/words_host.h"

#include <string.h>

static void assert_words_with(words_setup setup, const char *text, const char *expected)
{
    for (const char *const *kernel = LIST("portable", "avx2", "avx512"); *kernel; kernel++) {
        setup.kernel = *kernel;
        const words_result result = words_of_text(setup, text_slice(text));
        assert_string_equal(result.error, "");
        assert_string_equal(result.words.data, expected);
    }
}

static void assert_words(const char *text, const char *expected)
{
    assert_words_with((words_setup){0}, text, expected);
}

static void assert_split(const char *separators, const char *text, const char *expected)
{
    assert_words_with((words_setup){.separators = separators}, text, expected);
}

/* The error is the same whether the text comes whole or in pieces. */
static void assert_refused(const char *text, const char *message, size_t offset)
{
    const size_t read_sizes[] = {0, 300 * KIB, 4 * MIB};
    for (size_t i = 0; i < COUNT_OF(read_sizes); i++) {
        const words_result result =
            words_of_text((words_setup){.read_size = read_sizes[i]}, text_slice(text));
        assert_string_equal(result.error, message);
        assert_int_equal(result.error_offset, offset);
    }
}

TEST(punctuation_separates_words)
{
    assert_words("Pear, apple. \"pear\": APPLE; fig", "pear\napple\npear\napple\nfig\n");
    assert_words("“Well—no…” №5 ½ a😀b 你好，世界。", "well\nno\n5\n½\na\nb\n你好\n世界\n");
}

TEST(one_apostrophe_or_hyphen_between_letters_joins_them)
{
    assert_words("don’t don't 'tis well-known end--start _odd_ (why?)",
                 "don't\ndon't\ntis\nwell-known\nend\nstart\nodd\nwhy\n");
    assert_words("-a-b’c- d’’e f'-g’", "a-b'c\nd\ne\nf\ng\n");
}

TEST(equivalent_spellings_give_equal_words)
{
    assert_words("café cafe\u0301 CAFÉ CAFE\u0301", "café\ncafé\ncafé\ncafé\n");
    assert_words("q\u0307\u0323 q\u0323\u0307", "q\u0323\u0307\nq\u0323\u0307\n");
    assert_words("\u1112\u1161\u11AB \uD558\u11AB \u212B", "한\n한\nå\n");
    assert_words("a≠b a=\u0338b", "a\nb\na\nb\n");
}

TEST(invisible_characters_leave_the_words_of_the_clean_text)
{
    const char *const text = "\uFEFFone\r\ntwo\tthree\u00A0four\uFEFFfive\u2028six\u3000seven";
    assert_words(text, "one\ntwo\nthree\nfour\nfive\nsix\nseven\n");
    assert_split(",", text, "one\ntwo\nthree\nfour\nfive\nsix\nseven\n");
}

TEST(text_without_letters_has_no_words)
{
    assert_words("", "");
    assert_words("... -- '' ’ “”!\n", "");
}

TEST(lowercasing_is_the_full_one)
{
    assert_words("İstanbul STRAẞE Ⱥ ǅ 𐐀 J\u030C", "i\u0307stanbul\nstraße\nⱥ\nǆ\n𐐨\nǰ\n");
    assert_words("ΟΔΥΣΣΕΥΣ Σ 1Σ ΑΣ1 ΑΣ-Α ΑΣ’Α Α'Σ Α''Σ ΑΣ''Α",
                 "οδυσσευς\nσ\n1σ\nας1\nας-α\nασ'α\nα'ς\nα\nσ\nας\nα\n");
    assert_split(",", "ΑΣ.Α ΑΣ. Α''Σ ⅧΣ", "ασ.α\nας.\nα''ς\nⅷς\n");
}

TEST(case_keep_still_normalises)
{
    assert_words_with((words_setup){.keep_case = true}, "Don’t CAFE\u0301 ΑΣ İ",
                      "Don't\nCAFÉ\nΑΣ\nİ\n");
}

TEST(separators_replace_the_word_rule)
{
    assert_split(",.:;\"", "\"Don’t,\" end--start (why?) 'tis",
                 "don’t\nend--start\n(why?)\n'tis\n");
    assert_split("—😀x", "a—b😀cxdXe", "a\nb\nc\ndxe\n");
    assert_split("é=;", "aébe\u0301c=\u0338d\u037Ef", "a\nb\nc≠d\nf\n");
    assert_split("\u0301", "q\u0301r", "q\nr\n");
}

TEST(separators_that_are_not_utf8_are_refused)
{
    assert_contains(words_of_text((words_setup){.separators = "\xE9"}, text_slice("a")).error,
                    "separators must be valid UTF-8");
}

TEST(a_word_of_one_mebibyte_passes)
{
    const char *const units[][2] = {{"Word", "word"}, {"Яя", "яя"}, {"a-bc", "a-bc"}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const char *const text = text_format("one ’%s’ two", text_repeat(units[i][0], MIB / 4));
        assert_words_with((words_setup){.read_size = i * MIB}, text,
                          text_format("one\n%s\ntwo\n", text_repeat(units[i][1], MIB / 4)));
    }
}

TEST(a_longer_word_is_refused_at_its_start)
{
    const char *const message = "a word is longer than 1 MiB";
    assert_refused(text_format("one -%s two", text_repeat("a", MIB + 1)), message, 5);
    assert_refused(text_format("one “%s", text_repeat("a", 3 * MIB)), message, 7);
    assert_refused(text_format("one %s two", text_repeat("İ", MIB / 2)), message, 4);
}

TEST(a_run_of_combining_marks_has_a_limit)
{
    assert_words(text_format("q%s", text_repeat("\u0307\u0323", 128)),
                 text_format("q%s%s\n", text_repeat("\u0323", 128), text_repeat("\u0307", 128)));
    const char *const message = "more than 256 combining marks in a row";
    assert_refused(text_format("one q%s", text_repeat("\u0307", 257)), message, 5);
    assert_refused(text_format("one q%s", text_repeat("\u0307\u0323", 100000)), message, 5);
}

TEST(text_without_line_feeds_passes_in_small_chunks_and_batches)
{
    const char *const units[] = {"a ", "a--", "字。", "a’’", "a=\u0338"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const words_result result = words_of_text((words_setup){.read_size = 16 * KIB},
                                                  text_slice(text_repeat(units[i], 50000)));
        assert_int_equal(text_count(result.words.data, "\n"), 50000);
        assert_in_range(result.largest_chunk, 1, 17 * KIB);
        assert_in_range(result.largest_batch, 1, 1500);
        assert_in_range(result.memory_per_worker, MIB, 2 * MIB);
    }
}

static batchrun_value text_value(const char *text)
{
    return (batchrun_value){.text = text_format("%s%*s", text, BATCHRUN_PADDING, "x"),
                            .size = (uint32_t)strlen(text),
                            .kind = BATCHRUN_VALUE_TEXT};
}

TEST(one_field_of_each_record_is_split)
{
    batchrun_value titles[] = {text_value("One-"), text_value("two"), text_value("")};
    batchrun_value notes[] = {text_value("a b"), {.kind = BATCHRUN_VALUE_NULL}, text_value("c")};
    batchrun_value years[3] = {{.integer = 1999, .kind = BATCHRUN_VALUE_INTEGER}};
    batchrun_field fields[] = {
        {"title", titles, false}, {"note", notes, false}, {"year", years, false}};
    batchrun_batch batch = {.count = 3, .field_count = 3, .fields = fields};
    assert_string_equal(words_of_records((words_setup){0}, &batch).words.data, "one\ntwo\n");
    assert_string_equal(words_of_records((words_setup){.field = "note"}, &batch).words.data,
                        "a\nb\nc\n");
    assert_string_equal(words_of_records((words_setup){.field = "year"}, &batch).words.data,
                        "1999\n");
    assert_contains(words_of_records((words_setup){.field = "x"}, &batch).error, "no field \"x\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(punctuation_separates_words),
        SCRATCH_TEST(one_apostrophe_or_hyphen_between_letters_joins_them),
        SCRATCH_TEST(equivalent_spellings_give_equal_words),
        SCRATCH_TEST(invisible_characters_leave_the_words_of_the_clean_text),
        SCRATCH_TEST(text_without_letters_has_no_words),
        SCRATCH_TEST(lowercasing_is_the_full_one),
        SCRATCH_TEST(case_keep_still_normalises),
        SCRATCH_TEST(separators_replace_the_word_rule),
        SCRATCH_TEST(separators_that_are_not_utf8_are_refused),
        SCRATCH_TEST(a_word_of_one_mebibyte_passes),
        SCRATCH_TEST(a_longer_word_is_refused_at_its_start),
        SCRATCH_TEST(a_run_of_combining_marks_has_a_limit),
        SCRATCH_TEST(text_without_line_feeds_passes_in_small_chunks_and_batches),
        SCRATCH_TEST(one_field_of_each_record_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
