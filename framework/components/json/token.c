#include "components/json/token.h"

#include "components/records/value.h"

#include <utf8proc.h>

#define SURROGATE_MASK 0xFC00
#define HIGH_SURROGATE 0xD800
#define LOW_SURROGATE 0xDC00

/* Each digit's value plus one. */
static const uint8_t hex_digits[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

static const char short_escapes[256] = {
    ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
};

static inline int hex_digit(char byte)
{
    return hex_digits[(unsigned char)byte] - 1;
}

/* Of \uXXXX; negative if that is not what stands there. */
static inline int code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    return hex_digit(at[2]) * 0x1000 | hex_digit(at[3]) * 0x100 | hex_digit(at[4]) * 0x10 |
           hex_digit(at[5]);
}

static inline const char *read_escape(const char *at, const char *end, char **to, json_fault *fault)
{
    if (*at != '\\')
        return json_fail(fault, at, "a control character in a string must be escaped");
    const char plain = short_escapes[(unsigned char)json_peek(at + 1, end)];
    if (plain) {
        *(*to)++ = plain;
        return at + 2;
    }
    int code = code_unit(at, end);
    if (code < 0)
        return json_fail(fault, at, "this is not an escape that JSON has");
    if (code >= HIGH_SURROGATE && code <= (LOW_SURROGATE | 0x3FF)) {
        const int low = code_unit(at + 6, end);
        if (code >= LOW_SURROGATE || low < 0 || (low & SURROGATE_MASK) != LOW_SURROGATE)
            return json_fail(fault, at, "half of a surrogate pair stands alone");
        code = 0x10000 + ((code - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
        at += 6;
    }
    *to += utf8proc_encode_char(code, (utf8proc_uint8_t *)*to);
    return at + 6;
}

const char *json_read_escape(const char *at, const char *end, char **to, json_fault *fault)
{
    return read_escape(at, end, to, fault);
}

const char *json_read_string(const char *at, const char *end, char **to, json_fault *fault)
{
    char unwanted[JSON_STRIDE + 4];
    const bool wanted = *to;
    for (char *out = *to; at;) {
        if (!wanted)
            out = unwanted;
        const unsigned plain = (unsigned)__builtin_ctz(json_stops(at) | 1U << JSON_STRIDE);
        memcpy(out, at, JSON_STRIDE);
        at += plain;
        out += plain;
        if (at >= end)
            return json_fail(fault, end, "a string is not closed");
        if (*at == '"') {
            *to = wanted ? out : NULL;
            return at + 1;
        }
        if (plain < JSON_STRIDE)
            at = read_escape(at, end, &out, fault);
    }
    return NULL;
}

static bool fits_64_bits(const char *digits, size_t count, bool negative)
{
    const char *const most = negative ? "9223372036854775808" : "9223372036854775807";
    return count < strlen(most) || (count == strlen(most) && memcmp(digits, most, count) <= 0);
}

/* NULL if there is no digit. */
static const char *skip_some_digits(const char *at, const char *end)
{
    const char *const after = json_skip_digits(at, end);
    return after > at ? after : NULL;
}

static const char *skip_fraction_and_exponent(const char *at, const char *end)
{
    if (json_peek(at, end) == '.')
        at = skip_some_digits(at + 1, end);
    if (!at || (json_peek(at, end) | ' ') != 'e')
        return at;
    const char sign = json_peek(++at, end);
    return skip_some_digits(at + (sign == '+' || sign == '-'), end);
}

static const char *read_number(const char *at, const char *end, batchrun_value *value,
                               json_fault *fault)
{
    const char *const digits = at + (*at == '-');
    const char *const point = skip_some_digits(digits, end);
    const char *const after = point ? skip_fraction_and_exponent(point, end) : NULL;
    if (!after)
        return json_fail(fault, at, "a number lacks a digit");
    const size_t count = (size_t)(point - digits);
    if (*digits == '0' && count > 1)
        return json_fail(fault, at, "a number cannot have a leading zero");
    const bool integer = after == point && fits_64_bits(digits, count, digits > at);
    *value = value_of_text(integer ? BATCHRUN_VALUE_DIGITS : BATCHRUN_VALUE_DECIMAL, at,
                           (size_t)(after - at));
    return after;
}

static inline bool starts_with(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) >= strlen(word) && !memcmp(at, word, strlen(word));
}

const char *json_read_word(const char *at, const char *end, batchrun_value *value,
                           json_fault *fault)
{
    const char first = json_peek(at, end);
    if ((first >= '0' && first <= '9') || first == '-')
        return read_number(at, end, value, fault);
    if (starts_with(at, end, "null")) {
        *value = (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
        return at + strlen("null");
    }
    const bool truth = starts_with(at, end, "true");
    if (!truth && !starts_with(at, end, "false"))
        return json_fail(fault, at, "expected a value");
    *value = (batchrun_value){.integer = truth, .kind = BATCHRUN_VALUE_BOOL};
    return at + (truth ? strlen("true") : strlen("false"));
}
