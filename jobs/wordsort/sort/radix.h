/* Sorts 128-bit numbers. */
#pragma once

#include "wordsort/sort/key.h"

/* Sorts by the bits in `significant`, which are whole leading bytes. `scratch` has room for
 * `count` items, and `count` fits 32 bits. */
void radix_sort(key_prefix *items, key_prefix *scratch, size_t count, key_prefix significant);

/* Where the items from `start` on stop agreeing in the bits of `mask`. */
static inline size_t radix_group_end(const key_prefix *items, size_t start, size_t count,
                                     key_prefix mask)
{
    size_t end = start + 1;
    while (end < count && !((items[end] ^ items[start]) & mask))
        end++;
    return end;
}
