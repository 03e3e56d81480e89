/* Unicode's Final_Sigma condition: a sigma is final if, within its word and passing over
 * case-ignorable characters, a cased letter comes before it and none after. utf8proc has neither
 * property, so both are derived here from the categories and Unicode's short lists of additions. */

#include "wordsort/words/sigma.h"

#include "base/memory.h"

#include <string.h>
#include <utf8proc.h>

static bool is_case_ignorable(int32_t code)
{
    static const int32_t inside_words[] = {'\'',   '.',    ':',    0xB7,   0x387,  0x55F,
                                           0x5F4,  0x2018, 0x2019, 0x2024, 0x2027, 0xFE13,
                                           0xFE52, 0xFE55, 0xFF07, 0xFF0E, 0xFF1A};
    for (size_t i = 0; i < COUNT_OF(inside_words); i++)
        if (inside_words[i] == code)
            return true;
    const utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK;
}

static bool is_cased(int32_t code)
{
    static const int32_t ranges[][2] = {{0xAA, 0xAA},      {0xBA, 0xBA},       {0x2160, 0x217F},
                                        {0x24B6, 0x24E9},  {0x1F130, 0x1F149}, {0x1F150, 0x1F169},
                                        {0x1F170, 0x1F189}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

/* Two apostrophes in a row end a word, though each could be passed over. */
static bool ends_search(const word_rule *rule, int32_t code, int32_t previous)
{
    return !is_case_ignorable(code) || (rule->joins && code == '\'' && previous == '\'');
}

static bool cased_before(const word_rule *rule, const char *start, const char *at)
{
    for (int32_t code, previous = 0; at > start; previous = code) {
        const char *const end = at;
        at = character_start(start, at - 1);
        character_read(at, end, &code);
        if (ends_search(rule, code, previous))
            return is_cased(code);
    }
    return false;
}

static bool cased_after(const word_rule *rule, const char *at, const char *end)
{
    for (int32_t code, previous = 0; at < end; previous = code) {
        at = character_read(at, end, &code);
        if (ends_search(rule, code, previous))
            return is_cased(code);
    }
    return false;
}

void sigma_lowercase(const word_rule *rule, char *text, size_t size)
{
    const size_t width = sizeof "Σ" - 1;
    const char *const end = text + size;
    for (char *at = text; (at = memmem(at, (size_t)(end - at), "Σ", width)); at += width) {
        const bool final = cased_before(rule, text, at) && !cased_after(rule, at + width, end);
        memcpy(at, final ? "ς" : "σ", width);
    }
}
