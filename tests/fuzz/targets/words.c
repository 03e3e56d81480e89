/* The words processor, against itself in pieces with each kernel, and against the word oracle. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "support/word_oracle.h"
#include "support/words_host.h"

#include <stdlib.h>
#include <utf8proc.h>

/* Where the oracle has no say: characters that are newer than its tables, those whose lower case
 * is special, and those of which it has another idea as white space. */
#define BEYOND_ORACLE "[\\p{Cn}Σİ\\x{FEFF}\\x{180E}\\x{1C}-\\x{1F}]"

static const words_setup variants[] = {
    {.keep_case = false},
    {.keep_case = true},
    {.separators = ",.;"},
    {.separators = "=’—😀é", .keep_case = true},
};

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* As `sort | uniq -c` would, in the oracle's format. */
static batchrun_slice counted(batchrun_slice words)
{
    const size_t count = text_count(words.data, "\n");
    char **const lines = ARENA_NEW(test_pool(), char *, count);
    char *rest = arena_text(test_pool(), words.data);
    for (size_t i = 0; i < count; i++)
        lines[i] = strsep(&rest, "\n");
    qsort(lines, count, sizeof *lines, compare_lines);
    buffer out = {0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && !strcmp(lines[next], lines[first]))
            next++;
        const char *const line = text_format("%s\t%zu\n", lines[first], next - first);
        buffer_add(&out, line, strlen(line));
    }
    return fuzz_keep(&out);
}

static void run(fuzz_input input)
{
    batchrun_slice text = input.text;
    text.size = text_valid_utf8(CPU_PORTABLE, text); /* which is the reader's to check */
    words_setup setup = FUZZ_VARIANT(input, variants);
    const words_result whole = words_of_text(setup, text);
    random_source dice = {input.seed};
    setup.kernel = fuzz_choose_kernel(&dice);
    setup.read_size = (size_t)1 << random_below(&dice, 8);
    setup.seed = input.seed;
    const words_result cut = words_of_text(setup, text);
    assert_string_equal(whole.error, "");
    assert_string_equal(cut.error, "");
    assert_same_bytes(cut.words, whole.words);
    if (!fuzz_is_text(input.text) || fuzz_matches(BEYOND_ORACLE, text.data))
        return;
    char *const composed = (char *)utf8proc_NFC((const uint8_t *)text.data);
    const word_settings settings = {setup.separators, setup.keep_case, .counts = true};
    const batchrun_slice expected = word_oracle(text_slice(composed), settings);
    free(composed);
    assert_same_bytes(counted(whole.words), expected);
}

const fuzz_target words_target = {
    "words", run,
    LIST("0aIt's a well-known FACT -- isn’t it? 42nd 'quoted' words, for more than one block's "
         "length.",
         "0bÉcole e\u0301cole ẞ Ⱥ \u212A Я字𐐀 \u1100\u1161\u11A8 a\u0323\u0301 \u0958",
         "0cΟΔΟΣ ΑΣ'Α İ \uFEFF Σ\u0345.",
         "1dPear PEAR \u0B47\u0B3E \U0001D160 \uFB2C x\u0344\u0F73",
         "2e\U0001D160 a,B.c;d\u037Ee\u00A0f-g\u2000H\n", "3fa=\u0338b’c—d😀e\u0301f=é\t")};
