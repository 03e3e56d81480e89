/* The logic of the kernels behind text.h, written once. A kernel's file defines KERNEL (its
 * functions' attributes), the type `vector` of unsigned bytes and these, and then includes this:
 *
 *     block_bits(parts)         a bit for each of 64 bytes, each of which is all ones or zero
 *     any_top_bit(bytes)        whether any byte is 128 or more
 *     first_place(bits)         the place of the lowest set bit, or 64
 *     look_up(table, nibbles)   for each byte, which is below 16, that item of the table
 *     excess(bytes, byte)       by how much each byte exceeds `byte`, or 0 */
#pragma once

#include "base/text_vector.h"

#include <string.h>

#define PARTS (64 / sizeof(vector))

KERNEL static inline vector load(const char *data)
{
    vector bytes;
    memcpy(&bytes, data, sizeof bytes);
    return bytes;
}

KERNEL static inline vector equal(const char *data, char byte)
{
    return (vector)(load(data) == (uint8_t)byte);
}

KERNEL static inline uint64_t byte_mask(const char *data, char byte)
{
    vector parts[PARTS];
#pragma GCC unroll 4
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = equal(data + i * sizeof(vector), byte);
    return block_bits(parts);
}

/* `count` is below 64. */
KERNEL static inline uint64_t first_bits(uint64_t bits, size_t count)
{
    return bits & ((UINT64_C(1) << count) - 1);
}

KERNEL size_t text_count_byte_vector(batchrun_slice text, char byte)
{
    size_t count = 0;
    size_t at = 0;
    for (; at + 64 <= text.size; at += 64)
        count += (size_t)__builtin_popcountll(byte_mask(text.data + at, byte));
    if (at < text.size)
        count += (size_t)__builtin_popcountll(
            first_bits(byte_mask(text.data + at, byte), text.size - at));
    return count;
}

/* Places are written four at a time, needed or not, so that the branches are easy to predict. */
KERNEL size_t text_find_each_vector(batchrun_slice text, char byte, uint32_t *places)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        uint64_t mask = byte_mask(text.data + at, byte);
        if (text.size - at < 64)
            mask = first_bits(mask, text.size - at);
        uint32_t *next = places + count;
        count += (size_t)__builtin_popcountll(mask);
        do {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++, mask &= mask - 1)
                *next++ = (uint32_t)(at + first_place(mask));
        } while (mask);
    }
    return count;
}

/* The places among 64 at which the first, the middle and the last byte are right. */
KERNEL static inline uint64_t likely_starts(const char *block, batchrun_slice wanted)
{
    const size_t middle = wanted.size / 2, last = wanted.size - 1;
    vector parts[PARTS], any = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < PARTS; i++) {
        const char *const data = block + i * sizeof(vector);
        parts[i] = equal(data, wanted.data[0]) & equal(data + middle, wanted.data[middle]) &
                   equal(data + last, wanted.data[last]);
        any |= parts[i];
    }
    return __builtin_expect(any_top_bit(any), false) ? block_bits(parts) : 0;
}

KERNEL size_t text_find_vector(batchrun_slice text, batchrun_slice wanted)
{
    for (size_t at = 0; at + wanted.size <= text.size; at += 64) {
        for (uint64_t places = likely_starts(text.data + at, wanted); places;
             places &= places - 1) {
            const size_t place = at + first_place(places);
            size_t same = 1;
            while (place + wanted.size <= text.size && same < wanted.size &&
                   text.data[place + same] == wanted.data[same])
                same++;
            if (same == wanted.size && place < text.size)
                return place;
        }
    }
    return text.size;
}

/* UTF-8 is checked by the method of Keiser and Lemire. Each way in which two neighbouring bytes can
 * be wrong has a bit. Three nibbles (both of the first byte, the high one of the second) each look
 * up the faults that they allow, and a fault is there if all three allow it. */
enum {
    CUT = 1 << 0,       /* a lead byte, then no continuation */
    STRAY = 1 << 1,     /* ASCII, then a continuation */
    LONG2 = 1 << 2,     /* C0 or C1 */
    LONG3 = 1 << 3,     /* E0, then 80 to 9F */
    SURROGATE = 1 << 4, /* ED, then A0 to BF */
    LONG4 = 1 << 5,     /* F0, or F5 and above, then 80 to 8F */
    BEYOND = 1 << 6,    /* F4 and above, then 90 to BF */
    TWICE = 1 << 7,     /* two continuations: right only as a third or fourth byte */
    ANY = CUT | STRAY | TWICE,
    HUGE = ANY | LONG4 | BEYOND,
    TAIL = STRAY | TWICE | LONG2,
};

/* clang-format off */
static const unsigned char by_first_high[16] = {
    STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, TWICE, TWICE, TWICE, TWICE,
    CUT | LONG2, CUT, CUT | LONG3 | SURROGATE, CUT | LONG4 | BEYOND};
static const unsigned char by_first_low[16] = {
    ANY | LONG2 | LONG3 | LONG4, ANY | LONG2, ANY, ANY, ANY | BEYOND, HUGE, HUGE, HUGE,
    HUGE, HUGE, HUGE, HUGE, HUGE, HUGE | SURROGATE, HUGE, HUGE};
static const unsigned char by_second_high[16] = {
    CUT, CUT, CUT, CUT, CUT, CUT, CUT, CUT,
    TAIL | LONG3 | LONG4, TAIL | LONG3 | BEYOND, TAIL | SURROGATE | BEYOND,
    TAIL | SURROGATE | BEYOND, CUT, CUT, CUT, CUT};
/* clang-format on */

/* Not zero if one of these 64 bytes cannot follow those before it. Reads three bytes back. */
KERNEL static inline vector faults(const char *block)
{
    vector found = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < PARTS; i++) {
        const char *const data = block + i * sizeof(vector);
        const vector first = load(data - 1);
        const vector pairs = look_up(by_first_high, first >> 4) &
                             look_up(by_first_low, first & 15) &
                             look_up(by_second_high, load(data) >> 4);
        const vector third = excess(load(data - 2), 0xE0 - TWICE);
        const vector fourth = excess(load(data - 3), 0xF0 - TWICE);
        found |= pairs ^ ((third | fourth) & (uint8_t)TWICE);
    }
    return found;
}

/* The same for the 64 bytes from `at`, with zeros in place of those outside the text. */
KERNEL static vector faults_at_edge(batchrun_slice text, size_t at)
{
    char copy[3 + 64] = {0};
    const size_t back = at ? 3 : 0;
    const size_t size = text.size - at < 64 ? text.size - at : 64;
    memcpy(copy + 3 - back, text.data + at - back, back + size);
    return faults(copy + 3);
}

/* Of these 64 bytes and the one before them. */
KERNEL static inline bool is_ascii(const char *block)
{
    vector all = load(block - 1);
#pragma GCC unroll 4
    for (size_t i = 0; i < PARTS; i++)
        all |= load(block + i * sizeof(vector));
    return !any_top_bit(all);
}

KERNEL bool text_is_utf8_vector(batchrun_slice text)
{
    vector found = faults_at_edge(text, 0);
    size_t at = 64;
    for (; at + 64 <= text.size; at += 64)
        if (!is_ascii(text.data + at))
            found |= faults(text.data + at);
    if (at <= text.size)
        found |= faults_at_edge(text, at);
    return !any_top_bit((vector)(found != 0));
}
