#include "components/records/value.h"

#include "components/records/real.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#define QUOTED_BYTES 60
/* A real is spelled without an exponent if its point falls within these places of its digits. */
#define LEAST_PLAIN_POINT (-5)
#define MOST_PLAIN_POINT 21

static int digit_count(uint64_t number)
{
    const int estimate = (64 - __builtin_clzll(number | 1)) * 1233 >> 12;
    return estimate + ((number | 1) >= real_powers_of_ten[estimate]);
}

/* Writes the last `count` digits of `number` so that they end at `end`, and returns the others. */
static inline uint64_t spell_backwards(char *end, uint64_t number, int count)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; count >= 2; count -= 2, number /= 100)
        memcpy(end -= 2, pairs + number % 100 * 2, 2);
    if (!count)
        return number;
    end[-1] = (char)('0' + number % 10);
    return number / 10;
}

static inline char *spell_whole(char *to, uint64_t number)
{
    const int count = digit_count(number);
    spell_backwards(to + count, number, count);
    return to + count;
}

char *value_spell_integer(char *to, int64_t integer)
{
    *to = '-';
    return spell_whole(to + (integer < 0), integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
}

/* Writes `before` digits, a point and `after` digits, with zeros in front as needed. */
static inline char *spell_pointed(char *to, uint64_t digits, int before, int after)
{
    char *const end = to + before + 1 + after;
    spell_backwards(to + before, spell_backwards(end, digits, after), before);
    to[before] = '.';
    return end;
}

char *value_spell_real(char *to, double real)
{
    *to = '-';
    to += !!__builtin_signbit(real);
    const real_decimal number = real_shortest(__builtin_fabs(real));
    const int count = digit_count(number.digits);
    const int point = count + number.exponent;
    if (point < LEAST_PLAIN_POINT || point > MOST_PLAIN_POINT) {
        to = spell_pointed(to, number.digits, 1, count - 1) - (count == 1);
        *to++ = 'e';
        *to = '+';
        return value_spell_integer(to + (point > 0), point - 1);
    }
    if (number.exponent < 0)
        return spell_pointed(to, number.digits, point > 0 ? point : 1, -number.exponent);
    to = spell_whole(to, number.digits);
    for (int i = 0; i < number.exponent; i++)
        *to++ = '0';
    *to++ = '.';
    *to++ = '0';
    return to;
}

batchrun_slice value_text(const batchrun_value *value, value_spelling *room)
{
    if (value_has_text(value))
        return (batchrun_slice){value->text, value->size};
    char *end = room->bytes;
    if (value->kind == BATCHRUN_VALUE_INTEGER)
        end = value_spell_integer(end, value->integer);
    else if (value->kind == BATCHRUN_VALUE_REAL)
        end = value_spell_real(end, value->real);
    else if (value->kind == BATCHRUN_VALUE_BOOL)
        end = stpcpy(end, value->integer ? "true" : "false");
    return (batchrun_slice){room->bytes, (size_t)(end - room->bytes)};
}

int64_t value_digits_to_integer(const batchrun_value *value)
{
    const bool negative = value->text[0] == '-';
    uint64_t magnitude = 0;
    for (uint32_t i = negative; i < value->size; i++)
        magnitude = magnitude * 10 + (uint64_t)(value->text[i] - '0');
    return (int64_t)(negative ? -magnitude : magnitude);
}

bool value_decimal_to_real(const batchrun_value *value, double *real)
{
    const bool negative = value->text[0] == '-';
    const bool faithful =
        real_read((batchrun_slice){value->text + negative, value->size - negative}, real);
    if (negative)
        *real = -*real;
    return faithful;
}

/* The length of the character at the start of `text`, or 0 if it is not UTF-8. */
static size_t character_size(batchrun_slice text)
{
    utf8proc_int32_t code;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.size, &code);
    return size > 0 ? (size_t)size : 0;
}

value_quotation value_quote(batchrun_slice text)
{
    static const char special[] = "\"\\\n\r\t", escapes[] = "\"\\nrt";
    value_quotation quoted = {"\""};
    char *to = quoted.text + 1;
    size_t at = 0;
    while (at < text.size && to <= quoted.text + QUOTED_BYTES) {
        const unsigned char byte = (unsigned char)text.data[at];
        const char *const found = memchr(special, byte, sizeof special - 1);
        const size_t size = character_size((batchrun_slice){text.data + at, text.size - at});
        if (found)
            to += snprintf(to, 3, "\\%c", escapes[found - special]);
        else if (!size || byte < ' ' || byte == 0x7f)
            to += snprintf(to, 5, "\\x%02x", byte);
        else
            to = mempcpy(to, text.data + at, size);
        at += size ? size : 1;
    }
    stpcpy(to, at < text.size ? "...\"" : "\"");
    return quoted;
}
