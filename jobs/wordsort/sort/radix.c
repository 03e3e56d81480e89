/* Each level takes the first few bytes in which the items differ, sorts by them from the last to
 * the first, and descends into the groups that still tie. Many items are split by two bytes, which
 * leaves groups that fit the cache. There, four bytes of text tell nearly all items apart, so that
 * few comparisons, and few mispredicted branches, remain. An even number of passes ends in place.
 */
#include "wordsort/sort/radix.h"

#define FEW_ITEMS 20
#define SOME_ITEMS 96
#define CACHED_ITEMS 40000
#define MAX_DIGITS 4

static void insertion_sort(key_prefix *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const key_prefix item = items[i];
        size_t at = i;
        for (; at > 0 && item < items[at - 1]; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static key_prefix varying_bits(const key_prefix *items, size_t count)
{
    key_prefix varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= items[i] ^ items[0];
    return varying;
}

/* Digits are read straight from memory. `byte` counts from the highest. */
static size_t offset_of_byte(size_t byte)
{
    return BYTE_ORDER == LITTLE_ENDIAN ? sizeof(key_prefix) - 1 - byte : byte;
}

HOT_INLINE uint8_t digit_at(const key_prefix *item, size_t offset)
{
    return ((const uint8_t *)item)[offset];
}

/* Finds the first `digits` bytes that vary, repeating the last if there are fewer. Returns the mask
 * of all bytes up to the last one. */
static key_prefix choose_digits(key_prefix varying, size_t digits, size_t *offsets)
{
    size_t found = 0, last = 0;
    for (size_t byte = 0; byte < sizeof varying && found < digits; byte++)
        if (digit_at(&varying, offset_of_byte(byte))) {
            offsets[found++] = offset_of_byte(byte);
            last = byte;
        }
    while (found < digits)
        offsets[found++] = offset_of_byte(last);
    return ~(PREFIX_END >> 8 >> 8 * last);
}

HOT_INLINE void scatter(const key_prefix *from, key_prefix *to, size_t count, size_t offset,
                        uint32_t *places)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(&to[places[digit_at(&from[i], offset)]++], &from[i], sizeof *to);
}

HOT_INLINE key_prefix sort_by_digits(key_prefix *items, key_prefix *scratch, size_t count,
                                     key_prefix varying, size_t digits)
{
    size_t offsets[MAX_DIGITS];
    const key_prefix sorted = choose_digits(varying, digits, offsets);
    uint32_t places[MAX_DIGITS][256], totals[MAX_DIGITS] = {0};
    memset(places, 0, digits * sizeof *places);
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 4
        for (size_t digit = 0; digit < digits; digit++)
            places[digit][digit_at(&items[i], offsets[digit])]++;
    for (size_t value = 0; value < 256; value++)
#pragma GCC unroll 4
        for (size_t digit = 0; digit < digits; digit++) {
            const uint32_t here = places[digit][value];
            places[digit][value] = totals[digit];
            totals[digit] += here;
        }
    for (size_t digit = digits; digit > 0; digit -= 2) {
        scatter(items, scratch, count, offsets[digit - 1], places[digit - 1]);
        scatter(scratch, items, count, offsets[digit - 2], places[digit - 2]);
    }
    return sorted;
}

void radix_sort(key_prefix *items, key_prefix *scratch, size_t count, key_prefix significant)
{
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count);
        return;
    }
    const key_prefix varying = varying_bits(items, count) & significant;
    if (!varying)
        return;
    const key_prefix sorted = count > SOME_ITEMS && count <= CACHED_ITEMS
                                  ? sort_by_digits(items, scratch, count, varying, 4)
                                  : sort_by_digits(items, scratch, count, varying, 2);
    if (!(varying & ~sorted))
        return;
    for (size_t start = 0, end; start < count; start = end) {
        end = radix_group_end(items, start, count, sorted);
        if (end - start > 1)
            radix_sort(items + start, scratch, end - start, significant);
    }
}
