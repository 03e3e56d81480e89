#include "wordsort/words/rule.h"

#include <string.h>
#include <utf8proc.h>

enum {
    NEXT_LINE = 0x85,
    CAPITAL_DOTTED_I = 0x130,
    COMBINING_DOT_ABOVE = 0x307,
    BYTE_ORDER_MARK = 0xFEFF,
};

static bool within(int32_t value, int32_t first, int32_t last)
{
    return value >= first && value <= last;
}

static bool category_within(int32_t code, utf8proc_category_t first, utf8proc_category_t last)
{
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= first && category <= last;
}

/* Writes the NFC form. False if the text is invalid or does not fit. */
static bool compose(batchrun_slice text, int32_t *codes, size_t capacity, size_t *count)
{
    const utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    const utf8proc_ssize_t decomposed =
        utf8proc_decompose((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, codes,
                           (utf8proc_ssize_t)capacity, options);
    if (decomposed < 0 || (size_t)decomposed > capacity)
        return false;
    *count = (size_t)utf8proc_normalize_utf32(codes, decomposed, options);
    return true;
}

static size_t encode(const int32_t *codes, size_t count, char *out)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (size_t)utf8proc_encode_char(codes[i], (uint8_t *)out + size);
    return size;
}

static bool is_white_space(int32_t code)
{
    return within(code, '\t', '\r') || code == NEXT_LINE ||
           category_within(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

static bool is_listed(const word_rule *rule, int32_t code)
{
    for (size_t i = 0; i < rule->separator_count; i++)
        if (rule->separators[i] == code)
            return true;
    return false;
}

word_role word_rule_role(const word_rule *rule, int32_t code)
{
    if (!rule->joins) {
        /* Joining files leaves byte order marks in the middle of the text. */
        const bool splits =
            is_white_space(code) || code == BYTE_ORDER_MARK || is_listed(rule, code);
        return splits ? ROLE_SEPARATOR : ROLE_WORD;
    }
    if (code == '\'' || code == CURLY_APOSTROPHE || code == '-')
        return ROLE_JOINER;
    /* The letters, marks and numbers. */
    return category_within(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NO) ? ROLE_WORD
                                                                             : ROLE_SEPARATOR;
}

word_role word_rule_folded_role(const word_rule *rule, char byte)
{
    if (byte == ' ')
        return ROLE_SEPARATOR;
    return rule->joins && (byte == '\'' || byte == '-') ? ROLE_JOINER : ROLE_WORD;
}

static int32_t fold_code(const word_rule *rule, int32_t code)
{
    const word_role role = word_rule_role(rule, code);
    if (role == ROLE_SEPARATOR)
        return ' ';
    if (role == ROLE_JOINER)
        return code == CURLY_APOSTROPHE ? '\'' : code;
    return rule->lowercase && code != CAPITAL_SIGMA ? utf8proc_tolower(code) : code;
}

bool word_rule_init(word_rule *rule, const char *separators, bool lowercase)
{
    const batchrun_slice list = {separators, strlen(separators)};
    rule->lowercase = lowercase;
    rule->joins = list.size == 0;
    if (!compose(list, rule->separators, WORD_MAX_SEPARATORS, &rule->separator_count))
        return false;
    memset(rule->ascii_spaces, 0, sizeof rule->ascii_spaces);
    for (int32_t code = 0; code < 128; code++) {
        rule->ascii[code] = (uint8_t)fold_code(rule, code);
        if (rule->ascii[code] == ' ')
            rule->ascii_spaces[code % 16] |= (uint8_t)(1U << (code / 16));
    }
    return true;
}

const char *character_read(const char *at, const char *end, int32_t *code)
{
    const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)at, end - at, code);
    if (size > 0)
        return at + size;
    *code = 'x';
    return at + 1;
}

const char *character_start(const char *start, const char *at)
{
    for (int steps = 0; steps < 3 && at > start && (*at & 0xC0) == 0x80; steps++)
        at--;
    return at;
}

/* Besides marks, only the vowels and final consonants of Hangul and a vowel of Kirat Rai attach. */
bool character_attaches(int32_t code)
{
    return code >= 0x300 && (category_within(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) ||
                             within(code, 0x1161, 0x1175) || within(code, 0x11A8, 0x11C2) ||
                             within(code, 0x16D67, 0x16D68));
}

bool character_decomposes(int32_t code)
{
    int32_t first = code;
    return utf8proc_decompose_char(code, &first, 1, UTF8PROC_DECOMPOSE, NULL) != 1 || first != code;
}

size_t segment_fold(const word_rule *rule, batchrun_slice segment, char *out)
{
    int32_t codes[SEGMENT_MAX_CODES];
    size_t count = 0;
    size_t size = 0;
    compose(segment, codes, SEGMENT_MAX_CODES, &count);
    for (size_t i = 0; i < count; i++) {
        const int32_t folded[] = {fold_code(rule, codes[i]), COMBINING_DOT_ABOVE};
        const bool keeps_dot = codes[i] == CAPITAL_DOTTED_I && folded[0] == 'i';
        size += encode(folded, keeps_dot ? 2 : 1, out + size);
    }
    if (!rule->lowercase)
        return size;
    /* A small letter may have a composed form that its capital lacks, as j with a caron does. */
    compose((batchrun_slice){out, size}, codes, SEGMENT_MAX_CODES, &count);
    return encode(codes, count, out);
}
