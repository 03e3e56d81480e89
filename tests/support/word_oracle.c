#include "support/word_oracle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define WORD_RULE "[\\p{L}\\p{M}\\p{N}]++(?:['’-][\\p{L}\\p{M}\\p{N}]++)*+"

typedef struct {
    const char *word, *key;
} entry;

static pcre2_code *compile_rule(const char *separators)
{
    const char *const rule = separators ? text_format("[^\\s\\Q%s\\E]++", separators) : WORD_RULE;
    int code;
    size_t offset;
    pcre2_code *const pattern = pcre2_compile((PCRE2_SPTR)rule, PCRE2_ZERO_TERMINATED,
                                              PCRE2_UTF | PCRE2_UCP, &code, &offset, NULL);
    assert_non_null(pattern);
    return pattern;
}

static const char *mapped(const char *word, utf8proc_option_t options)
{
    uint8_t *result;
    assert_true(utf8proc_map((const uint8_t *)word, 0, &result, options | UTF8PROC_NULLTERM) >= 0);
    const char *const copy = arena_text(test_pool(), (const char *)result);
    free(result);
    return copy;
}

static entry make_entry(const char *text, size_t size, word_settings settings)
{
    char *const spelled = ARENA_NEW(test_pool(), char, (2 * size) + 1);
    bool ascii = true;
    for (size_t from = 0, to = 0; from < size;) {
        int32_t point;
        from += (size_t)utf8proc_iterate((const uint8_t *)text + from, -1, &point);
        point = point == 0x2019 && !settings.separators ? '\'' : point;
        point = settings.keep_case ? point : utf8proc_tolower(point);
        ascii = ascii && point < 0x80;
        to += (size_t)utf8proc_encode_char(point, (uint8_t *)spelled + to);
    }
    const char *const word = ascii ? spelled : mapped(spelled, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    const utf8proc_option_t bare = UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK | UTF8PROC_CASEFOLD;
    return (entry){word, settings.dictionary ? mapped(word, bare) : ""};
}

static size_t find_words(batchrun_slice text, word_settings settings, entry *entries)
{
    pcre2_code *const pattern = compile_rule(settings.separators);
    pcre2_match_data *const match = pcre2_match_data_create(1, NULL);
    const size_t *const found = pcre2_get_ovector_pointer(match);
    size_t count = 0, at = 0;
    int result;
    while ((result = pcre2_match(pattern, (PCRE2_SPTR)text.data, text.size, at, PCRE2_NO_UTF_CHECK,
                                 match, NULL)) > 0) {
        entries[count++] = make_entry(text.data + found[0], found[1] - found[0], settings);
        at = found[1];
    }
    pcre2_match_data_free(match);
    pcre2_code_free(pattern);
    assert_int_equal(result, PCRE2_ERROR_NOMATCH);
    return count;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *const a = left, *const b = right;
    return strcmp(a->key, b->key) ?: strcmp(a->word, b->word);
}

batchrun_slice word_oracle(batchrun_slice text, word_settings settings)
{
    entry *const entries = memory_zeroed(text.size / 2 + 1, sizeof *entries);
    const size_t count = find_words(text, settings, entries);
    qsort(entries, count, sizeof *entries, compare_entries);

    char *lines;
    size_t size;
    FILE *const out = open_memstream(&lines, &size);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && strcmp(entries[next].word, entries[first].word) == 0)
            next++;
        fprintf(out, settings.counts ? "%s\t%zu\n" : "%s\n", entries[first].word, next - first);
    }
    fclose(out);
    const batchrun_slice result = {arena_copy(test_pool(), lines, size), size};
    free(lines);
    free(entries);
    return result;
}
