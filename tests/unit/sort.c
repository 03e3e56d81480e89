/* sorted-runs and merge-runs, by example and against qsort. */
#include "base/buffer.h"
#include "support/sort_host.h"
#include "wordsort/sort/cache_probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

typedef struct {
    batchrun_value *values;
    size_t count;
} word_list;

typedef void word_maker(random_source *dice, buffer *word);

static batchrun_value padded(const char *text, size_t size)
{
    char *const copy = arena_array(test_pool(), size + BATCHRUN_PADDING, 1);
    memcpy(copy, text, size);
    memset(copy + size, '#', BATCHRUN_PADDING);
    return (batchrun_value){.text = copy, .size = (uint32_t)size, .kind = BATCHRUN_VALUE_TEXT};
}

static sort_result sort_texts(sort_setup setup, const char *const *texts)
{
    const size_t count = list_length(texts);
    batchrun_value *const values = ARENA_NEW(test_pool(), batchrun_value, count + 1);
    for (size_t i = 0; i < count; i++)
        values[i] = padded(texts[i], strlen(texts[i]));
    setup.workers = 1;
    return sort_values(setup, values, count);
}

/* One word in `new_one_in` is made afresh; the others repeat an earlier one. */
static word_list make_words(word_maker *make, size_t count, size_t new_one_in)
{
    random_source dice = {count};
    batchrun_value *const values = ARENA_NEW(test_pool(), batchrun_value, count);
    buffer word = {0};
    buffer_reserve(&word, 1);
    for (size_t i = 0; i < count; i++) {
        if (i && random_below(&dice, new_one_in)) {
            values[i] = values[random_below(&dice, i)];
            continue;
        }
        word.size = 0;
        make(&dice, &word);
        values[i] = padded(word.data, word.size);
    }
    buffer_free(&word);
    return (word_list){values, count};
}

static void add_run(buffer *word, char letter, size_t size)
{
    memset(buffer_reserve(word, size), letter, size);
    word->size += size;
}

static void plain_word(random_source *dice, buffer *word)
{
    for (size_t size = 6 + random_below(dice, 12); size > 0; size--)
        add_run(word, (char)('a' + random_below(dice, 26)), 1);
}

/* Few letters, so that words often tie when folded or extend one another. "" stands for NUL. */
static void awkward_word(random_source *dice, buffer *word)
{
    static const char *const letters[] = {"",  "",  "\1", "a",  "a",      "a",
                                          "A", "é", "É",  "e",  "ß",      "s",
                                          "я", "Й", "한", "語", "\u0301", "\U0010FFFF"};
    for (size_t size = random_below(dice, 1 + random_below(dice, 20)); size > 0; size--) {
        const char *const letter = RANDOM_PICK(dice, letters);
        buffer_add(word, letter, size_max(strlen(letter), 1));
    }
}

static void prefixed_word(random_source *dice, buffer *word)
{
    static const size_t sizes[] = {10, 14, 15, 21, 32, 130, 510, 1020, 1024};
    add_run(word, 'p', RANDOM_PICK(dice, sizes));
    awkward_word(dice, word);
}

static void sometimes_huge_word(random_source *dice, buffer *word)
{
    if (random_below(dice, 50) == 0) {
        const size_t size = random_below(dice, 2) ? MIB : 9000 + random_below(dice, 3);
        add_run(word, (char)('a' + random_below(dice, 2)), size - 1);
        add_run(word, (char)('A' + random_below(dice, 3)), 1);
    } else {
        plain_word(dice, word);
    }
}

/* ---- The oracle ---- */

typedef struct {
    batchrun_slice folded, word;
} ranked_word;

static int compare_bytes(batchrun_slice a, batchrun_slice b)
{
    const int order = memcmp(a.data, b.data, size_min(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_words(const void *left, const void *right)
{
    const ranked_word *const a = left, *const b = right;
    const int order = compare_bytes(a->folded, b->folded);
    return order ? order : compare_bytes(a->word, b->word);
}

static batchrun_slice folded(batchrun_slice word)
{
    utf8proc_uint8_t *mapped;
    const utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)word.data, (utf8proc_ssize_t)word.size, &mapped,
                     UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK);
    assert_true(size >= 0);
    const batchrun_slice copy = {arena_copy(test_pool(), mapped, (size_t)size), (size_t)size};
    free(mapped);
    return copy;
}

static buffer expected_lines(sort_setup setup, word_list words, uint64_t *distinct)
{
    ranked_word *const ranked = ARENA_NEW(test_pool(), ranked_word, words.count);
    for (size_t i = 0; i < words.count; i++) {
        const batchrun_slice word = {words.values[i].text, words.values[i].size};
        ranked[i] = (ranked_word){setup.dictionary ? folded(word) : text_slice(""), word};
    }
    qsort(ranked, words.count, sizeof *ranked, compare_words);
    buffer lines = {0};
    for (size_t start = 0, end = 0; start < words.count; start = end, ++*distinct) {
        while (end < words.count && compare_words(&ranked[start], &ranked[end]) == 0)
            end++;
        buffer_add(&lines, ranked[start].word.data, ranked[start].word.size);
        if (setup.counts)
            lines.size += (size_t)snprintf(buffer_reserve(&lines, 32), 32, "\t%zu", end - start);
        buffer_add(&lines, "\n", 1);
    }
    return lines;
}

static sort_result assert_agrees(sort_setup setup, word_list words)
{
    const sort_result result = sort_values(setup, words.values, words.count);
    assert_string_equal(result.error, "");
    uint64_t distinct = 0;
    buffer expected = expected_lines(setup, words, &distinct);
    const int order = compare_bytes(result.output, buffer_slice(&expected));
    buffer_free(&expected);
    if (order)
        FAIL("the output differs (dictionary %d, counts %d)", setup.dictionary, setup.counts);
    assert_int_equal(result.read, distinct);
    assert_int_equal(result.written, distinct);
    assert_int_equal(result.files_kept, 0);
    return result;
}

static sort_result assert_agrees_in_every_style(sort_setup setup, word_list words)
{
    sort_result result;
    for (unsigned style = 0; style < 4; style++) {
        setup.dictionary = style & 1;
        setup.counts = style & 2;
        setup.seed = style;
        result = assert_agrees(setup, words);
    }
    return result;
}

/* ---- Tests ---- */

TEST(words_come_out_once_and_in_order)
{
    const char *const *const words = LIST("pear", "Zoo", "éclair", "apple", "pear", "pea");
    assert_string_equal(sort_texts((sort_setup){0}, words).output.data,
                        "Zoo\napple\npea\npear\néclair\n");
    assert_string_equal(sort_texts((sort_setup){.counts = true}, words).output.data,
                        "Zoo\t1\napple\t1\npea\t1\npear\t2\néclair\t1\n");
}

TEST(dictionary_order_ignores_case_and_accents_and_breaks_ties_by_code_point)
{
    const char *const *const words =
        LIST("Zoo", "côté", "cote", "Cote", "coter", "éclair", "Straße", "strasse", "strast");
    assert_string_equal(sort_texts((sort_setup){.dictionary = true}, words).output.data,
                        "Cote\ncote\ncôté\ncoter\néclair\nStraße\nstrasse\nstrast\nZoo\n");
}

TEST(no_words_give_an_empty_output)
{
    const sort_result result = sort_values((sort_setup){.workers = 2}, NULL, 0);
    assert_string_equal(result.error, "");
    assert_int_equal(result.output.size, 0);
}

TEST(what_cannot_be_sorted_is_refused)
{
    assert_contains(sort_texts((sort_setup){0}, LIST("a", text_repeat("b", MIB + 1))).error,
                    "1048577 bytes is too long");
    assert_contains(sort_texts((sort_setup){.field = "name"}, LIST("a")).error,
                    "no field \"name\"");
}

TEST(repeats_are_not_spilled_again_after_a_checkpoint)
{
    const word_list words = make_words(plain_word, 100000, 2000);
    const sort_result once = assert_agrees((sort_setup){.workers = 1}, words);
    const sort_result often = assert_agrees((sort_setup){.workers = 1, .flush_every = 1000}, words);
    assert_true(often.spilled < 5 * once.spilled);
}

TEST(awkward_words_agree_with_qsort)
{
    assert_agrees_in_every_style((sort_setup){.workers = 3}, make_words(awkward_word, 60000, 2));
}

TEST(a_vocabulary_that_outgrows_the_caches_agrees_with_qsort)
{
    const word_list words = make_words(plain_word, 200000, 2);
    assert_agrees((sort_setup){.workers = 1, .counts = true}, words);
    assert_agrees((sort_setup){.workers = 1, .counts = true, .spare = 64 * MIB}, words);
}

TEST(words_that_are_all_new_agree_with_qsort)
{
    assert_agrees((sort_setup){.workers = 2, .spare = 32 * MIB}, make_words(plain_word, 300000, 1));
}

TEST(long_shared_prefixes_agree_with_qsort)
{
    const sort_setup setup = {.workers = 2, .flush_every = 40, .resume = true};
    assert_agrees_in_every_style(setup, make_words(prefixed_word, 8000, 2));
    assert_agrees((sort_setup){.workers = 1, .spare = 64 * MIB},
                  make_words(prefixed_word, 9000, 2));
}

TEST(huge_words_merge_in_several_passes_in_the_least_memory)
{
    const sort_setup setup = {.workers = 1, .flush_every = 3, .resume = true};
    const sort_result result =
        assert_agrees_in_every_style(setup, make_words(sometimes_huge_word, 700, 2));
    assert_true(result.files_made > 0);
}

TEST(a_merge_resumes_after_every_call_in_every_pass)
{
    const sort_setup setup = {.workers = 2, .counts = true, .flush_every = 1200, .resume = true};
    const sort_result result = assert_agrees(setup, make_words(plain_word, 300000, 1));
    assert_true(result.files_made > 2);
    assert_true(result.calls > result.files_made + 1);
}

TEST(tens_of_thousands_of_runs_merge_in_three_passes)
{
    const word_list words = make_words(plain_word, 20000, 1);
    sort_setup setup = {.workers = 4, .flush_every = 1};
    assert_int_equal(assert_agrees(setup, words).files_made, 2);
    setup.resume = true;
    assert_agrees(setup, words);
}

TEST(a_failed_read_or_write_is_reported_wherever_it_comes)
{
    const word_list words = make_words(prefixed_word, 3000, 1);
    sort_setup setup = {.workers = 2, .flush_every = 20};
    const uint64_t calls = assert_agrees(setup, words).file_calls;
    for (setup.failing_call = 1; setup.failing_call <= calls; setup.failing_call += calls / 40)
        assert_string_equal(sort_values(setup, words.values, words.count).error, "the disk failed");
}

TEST(the_avx512_probe_agrees_with_the_portable_one)
{
    if (cpu_best_level() < CPU_AVX512)
        test_skip("this processor lacks AVX-512");
    const word_list words = make_words(awkward_word, 40000, 50);
    const short_table table = {ARENA_NEW(test_pool(), short_word, 1000 * CACHE_WAYS), 1000};
    size_t found = 0;
    for (size_t count = 0, start = 0; count <= CACHE_BATCH; start += count++) {
        probe_result expected, got;
        cache_probe_for(CPU_PORTABLE)(table, words.values + start, count, &expected);
        cache_probe_for(CPU_AVX512)(table, words.values + start, count, &got);
        assert_memory_equal(got.shorts, expected.shorts, count * sizeof *got.shorts);
        assert_memory_equal(got.firsts, expected.firsts, count * sizeof *got.firsts);
        assert_int_equal(got.absent_count, expected.absent_count);
        assert_memory_equal(got.absent, expected.absent, got.absent_count * sizeof *got.absent);
        found += count - got.absent_count;
        for (size_t i = 0; i < count; i++)
            table.slots[got.firsts[i]] = got.shorts[i];
    }
    assert_true(found > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(words_come_out_once_and_in_order),
        SCRATCH_TEST(dictionary_order_ignores_case_and_accents_and_breaks_ties_by_code_point),
        SCRATCH_TEST(no_words_give_an_empty_output),
        SCRATCH_TEST(what_cannot_be_sorted_is_refused),
        SCRATCH_TEST(repeats_are_not_spilled_again_after_a_checkpoint),
        SCRATCH_TEST(awkward_words_agree_with_qsort),
        SCRATCH_TEST(a_vocabulary_that_outgrows_the_caches_agrees_with_qsort),
        SCRATCH_TEST(words_that_are_all_new_agree_with_qsort),
        SCRATCH_TEST(long_shared_prefixes_agree_with_qsort),
        SCRATCH_TEST(huge_words_merge_in_several_passes_in_the_least_memory),
        SCRATCH_TEST(a_merge_resumes_after_every_call_in_every_pass),
        SCRATCH_TEST(tens_of_thousands_of_runs_merge_in_three_passes),
        SCRATCH_TEST(a_failed_read_or_write_is_reported_wherever_it_comes),
        SCRATCH_TEST(the_avx512_probe_agrees_with_the_portable_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
