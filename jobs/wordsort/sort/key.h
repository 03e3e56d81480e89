/* The sort deals in keys: bytes that compare as memcmp does, a key before its extensions.
 *
 * Most keys are short enough to be one number, their prefix: the first fifteen bytes, highest
 * first and padded with zeros, then a byte that holds the size, or LONG_KEY if there are more.
 * Prefixes order as their keys do, NULs included, except that long keys may tie. */
#pragma once

#include "base/memory.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MAX_WORD MIB
#define LONG_KEY 16U

#define HOT_INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef unsigned __int128 key_prefix;

/* Above the prefix of every key. */
#define PREFIX_END (~(key_prefix)0)

/* Keeps the first `size` bytes of a prefix. A table is quicker than a shift of this width. */
HOT_INLINE key_prefix prefix_mask(size_t size)
{
#define MASK(n) (~(PREFIX_END >> 8 * (n)))
    static const key_prefix masks[LONG_KEY + 1] = {
        MASK(0), MASK(1),  MASK(2),  MASK(3),  MASK(4),  MASK(5),  MASK(6),  MASK(7), MASK(8),
        MASK(9), MASK(10), MASK(11), MASK(12), MASK(13), MASK(14), MASK(15), MASK(15)};
#undef MASK
    return masks[size];
}

/* Sixteen bytes as they are. */
HOT_INLINE key_prefix prefix_load(const char *bytes)
{
    uint64_t high, low;
    memcpy(&high, bytes, 8);
    memcpy(&low, bytes + 8, 8);
    return (key_prefix)be64toh(high) << 64 | be64toh(low);
}

/* Writes sixteen bytes. */
HOT_INLINE void prefix_store(char *bytes, key_prefix prefix)
{
    const uint64_t high = htobe64((uint64_t)(prefix >> 64)), low = htobe64((uint64_t)prefix);
    memcpy(bytes, &high, 8);
    memcpy(bytes + 8, &low, 8);
}

/* Reads sixteen bytes, whatever the size. */
HOT_INLINE key_prefix prefix_of(const char *key, size_t size)
{
    size = size_min(size, LONG_KEY);
    return (prefix_load(key) & prefix_mask(size)) | size;
}

HOT_INLINE unsigned prefix_size(key_prefix prefix)
{
    return (uint8_t)prefix;
}

/* How many leading bytes two texts share, up to `limit`. Reads up to seven bytes more. */
static inline size_t shared_size(const char *a, const char *b, size_t limit)
{
    for (size_t at = 0; at < limit; at += 8) {
        uint64_t left, right;
        memcpy(&left, a + at, 8);
        memcpy(&right, b + at, 8);
        if (left != right)
            return size_min(at + (size_t)__builtin_ctzll(le64toh(left ^ right)) / 8, limit);
    }
    return limit;
}

/* How a step's words become keys and what goes with them. */
typedef struct {
    bool dictionary; /* keys come from collation.h; otherwise a word is its own key */
    bool counts;
} key_style;
