/* The words processor against regular expressions over the whole normalised text, with each kernel
 * and with random cuts. Unlike word_oracle, this reference keeps the order of the words. */

#include "base/buffer.h"
#include "base/cpu.h"
#include "support/words_host.h"

#include <stdlib.h>
#include <utf8proc.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Right for the characters that these tests put near a sigma. */
#define CASED "[\\p{Lu}\\p{Ll}\\p{Lt}]"
#define IGNORABLE "[\\p{Mn}\\p{Me}\\p{Cf}\\p{Lm}\\p{Sk}'’.:]"
#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}\\x{FEFF}"

static pcre2_code *compile(const char *pattern)
{
    int code;
    size_t offset;
    pcre2_code *const compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &code, &offset, NULL);
    assert_non_null(compiled);
    return compiled;
}

/* Replaces every match. With PCRE2_SUBSTITUTE_REPLACEMENT_ONLY, drops the text between them. */
static const char *replace(const char *text, const char *pattern, const char *by, uint32_t options)
{
    pcre2_code *const compiled = compile(pattern);
    size_t size = (2 * strlen(text)) + 2;
    char *const out = ARENA_NEW(test_pool(), char, size);
    const int count = pcre2_substitute(
        compiled, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, PCRE2_SUBSTITUTE_GLOBAL | options,
        NULL, NULL, (PCRE2_SPTR)by, PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)out, &size);
    pcre2_code_free(compiled);
    assert_true(count >= 0);
    return out;
}

static int32_t lower_code(int32_t code, void *unused)
{
    (void)unused;
    return utf8proc_tolower(code);
}

static const char *normalised(const char *text, utf8proc_option_t form, utf8proc_custom_func map)
{
    uint8_t *result;
    assert_true(utf8proc_map_custom((const uint8_t *)text, 0, &result,
                                    UTF8PROC_NULLTERM | UTF8PROC_STABLE | form, map, NULL) >= 0);
    const char *const copy = arena_text(test_pool(), (const char *)result);
    free(result);
    return copy;
}

static const char *lowercased(const char *words)
{
    words = replace(words, "İ", "I\u0307", 0);
    words = replace(words, CASED IGNORABLE "*+\\KΣ(?!" IGNORABLE "*+" CASED ")", "ς", 0);
    return normalised(words, UTF8PROC_COMPOSE, lower_code);
}

static const char *expected_words(words_setup setup, const char *text)
{
    const char *const rule = setup.separators
                                 ? text_format("[^" WHITE_SPACE "\\Q%s\\E]+", setup.separators)
                                 : "[\\p{L}\\p{M}\\p{N}]++(?:['’-][\\p{L}\\p{M}\\p{N}]++)*+";
    const char *words = replace(normalised(text, UTF8PROC_COMPOSE, NULL), rule, "$0\n",
                                PCRE2_SUBSTITUTE_REPLACEMENT_ONLY);
    if (!setup.separators)
        words = replace(words, "’", "'", 0);
    return setup.keep_case ? words : lowercased(words);
}

static void assert_agrees(words_setup setup, const char *text)
{
    const char *const expected = expected_words(setup, text);
    const words_result result = words_of_text(setup, text_slice(text));
    assert_string_equal(result.error, "");
    size_t same = 0;
    while (expected[same] && expected[same] == result.words.data[same])
        same++;
    if (same != result.words.size || expected[same]) {
        const size_t from = same - size_min(same, 20);
        FAIL("seed %llu: expected \"%.40s\", got \"%.40s\"", (unsigned long long)setup.seed,
             expected + from, result.words.data + from);
    }
}

/* Each text draws on a few of the pieces, so that some are dense with words and some are one. */
static const char *random_text(random_source *dice)
{
    static const char *const pieces[] = {
        " ",      " ",          "\n",        "\t",     "\u00A0", "\u2000", "\uFEFF", ",",
        ".",      ";",          "\u037E",    "=",      "≠",      "—",      "。",     "😀",
        "'",      "’",          "-",         "a",      "e",      "J",      "Z",      "7",
        "@[`{",   "\x7F",       "Word",      "é",      "É",      "İ",      "ẞ",      "Ⱥ",
        "\u212A", "Σ",          "Α",         "ω",      "Я",      "字",     "𐐀",      "\uF900",
        "\u0958", "क",          "\u093E",    "\u0B47", "\u0B3E", "\u1100", "\u1161", "\u11A8",
        "가",     "\U0001D160", "\uFB2C",    "\u0301", "\u0323", "\u030C", "\u0338", "\u0344",
        "\u0345", "\u0F73",     "\U0001D165"};
    const char *chosen[24] = {"n"};
    const size_t choices = 3 + random_below(dice, COUNT_OF(chosen) - 2);
    for (size_t i = 1; i < choices; i++)
        chosen[i] = RANDOM_PICK(dice, pieces);
    buffer text = {0};
    for (size_t left = random_below(dice, random_below(dice, 4) ? 200 : 12000); left > 0; left--) {
        const char *const piece = chosen[random_below(dice, choices)];
        buffer_add_text(&text, piece);
    }
    const char *const copy = arena_copy(test_pool(), text.size ? text.data : "", text.size);
    buffer_free(&text);
    return copy;
}

static void assert_kernel_agrees(const char *kernel, cpu_level level)
{
    static const char *const separators[] = {NULL, NULL, NULL, ",.;", "=’—😀", "é≠J-가", "\u0323,"};
    static const size_t read_sizes[] = {0, 0, 40, 9000};
    if (cpu_best_level() < level)
        test_skip("this processor or BATCHRUN_KERNEL rules the kernel out");
    for (uint64_t seed = 0; seed < 600; seed++) {
        random_source dice = {seed};
        words_setup setup = {.kernel = kernel, .seed = seed};
        setup.separators = RANDOM_PICK(&dice, separators);
        setup.keep_case = random_below(&dice, 4) == 0;
        setup.read_size = RANDOM_PICK(&dice, read_sizes);
        const char *const text = random_text(&dice);
        /* Each read searches all that is held, which is slow for a long word in tiny reads. */
        if (setup.read_size > 0)
            setup.read_size += strlen(text) / 16;
        assert_agrees(setup, text);
    }
}

TEST(the_portable_kernel_agrees_with_the_reference)
{
    assert_kernel_agrees("portable", CPU_PORTABLE);
}

TEST(the_avx2_or_neon_kernel_agrees_with_the_reference)
{
    assert_kernel_agrees("avx2", CPU_VECTOR);
}

TEST(the_avx512_kernel_agrees_with_the_reference)
{
    assert_kernel_agrees("avx512", CPU_AVX512);
}

/* Each as the end of a word. Leaves out what either library does not know yet. */
static const char *all_characters(void)
{
    buffer text = {0};
    for (int32_t code = 1; code < 0x20000; code++) {
        const utf8proc_category_t category = utf8proc_category(code);
        if (category == UTF8PROC_CATEGORY_CN || category == UTF8PROC_CATEGORY_CS)
            continue;
        buffer_add(&text, " A", 2);
        text.size += (size_t)utf8proc_encode_char(code, (uint8_t *)buffer_reserve(&text, 4));
    }
    const char *const copy = arena_copy(test_pool(), text.data, text.size);
    buffer_free(&text);
    return replace(copy, "\\p{Cn}", "", 0);
}

TEST(every_character_agrees_with_the_reference_composed_and_decomposed)
{
    const char *const text = all_characters();
    assert_agrees((words_setup){0}, text);
    assert_agrees((words_setup){0}, normalised(text, UTF8PROC_DECOMPOSE, NULL));
    assert_agrees((words_setup){.separators = ","}, text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_portable_kernel_agrees_with_the_reference),
        SCRATCH_TEST(the_avx2_or_neon_kernel_agrees_with_the_reference),
        SCRATCH_TEST(the_avx512_kernel_agrees_with_the_reference),
        SCRATCH_TEST(every_character_agrees_with_the_reference_composed_and_decomposed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
