/* Reads a number of up to eight characters with no branch on its length, which varies at random
 * from record to record. The text must be padded, and in JSON's syntax. */
#pragma once

#include <batchrun/plugin.h>

#include <endian.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The digits' values in the high bytes of a word. Any other character gets the bit 0x10, and an
 * exponent's letter 0x40 too. */
static inline uint64_t short_number_load(const char *text, uint32_t size)
{
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    return (le64toh(word) ^ EACH_BYTE('0')) << (64 - 8 * size);
}

static inline int64_t short_number_sum(uint64_t digits)
{
    const uint64_t pairs = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffU;
    const uint64_t fours = (pairs * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffU;
    return (int64_t)(fours * (1 + (UINT64_C(10000) << 32)) >> 32);
}

/* Each returns false for a value that it does not cover. */
static inline bool short_number_integer(const batchrun_value *value, int64_t *integer)
{
    if (value->kind != BATCHRUN_VALUE_DIGITS || value->size > 8)
        return false;
    const uint64_t digits = short_number_load(value->text, value->size);
    *integer = short_number_sum(digits);
    return !(digits & EACH_BYTE(0x10));
}

/* The quotient of two exact doubles is the nearest to the decimal. */
static inline bool short_number_real(const batchrun_value *value, double *real)
{
    static const double scales[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
    if ((value->kind != BATCHRUN_VALUE_DECIMAL && value->kind != BATCHRUN_VALUE_DIGITS) ||
        value->size > 8 || value->text[0] == '-')
        return false;
    const uint64_t word = short_number_load(value->text, value->size);
    const uint64_t point = (word & EACH_BYTE(0x10)) >> 4;
    const uint64_t closed = (word & (point - 1)) << 8 | (word & -(point << 8));
    *real = (double)short_number_sum(point ? closed : word) /
            scales[__builtin_ctzll(point | UINT64_C(1) << 56) / 8];
    return !(word & EACH_BYTE(0x40));
}
