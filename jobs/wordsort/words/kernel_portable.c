#include "wordsort/words/kernel_loops.h"

#include <endian.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

KERNEL_INLINE uint64_t load_eight(const char *at)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return le64toh(bytes);
}

/* Gathers the top bit of each of eight bytes. */
KERNEL_INLINE uint64_t top_bits(uint64_t bytes)
{
    return ((bytes & EACH_BYTE(0x80)) * UINT64_C(0x0002040810204081)) >> 56;
}

KERNEL_INLINE uint64_t fold_block(const word_rule *rule, const char *block, char *out)
{
    uint64_t starts = 0;
    for (unsigned i = 0; i < KERNEL_BLOCK; i += 8) {
        const uint64_t bytes = load_eight(block + i);
        starts |= top_bits(bytes & (bytes << 1)) << i;
    }
#pragma GCC unroll 8
    for (unsigned i = 0; i < KERNEL_BLOCK; i++) {
        const uint8_t byte = (uint8_t)block[i];
        out[i] = (char)(byte < 128 ? rule->ascii[byte] : byte);
    }
    return starts;
}

KERNEL_INLINE uint64_t match(const char *block, char byte)
{
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < KERNEL_BLOCK; i += 8) {
        const uint64_t difference = load_eight(block + i) ^ EACH_BYTE(byte);
        const uint64_t differs = difference | ((difference & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F));
        mask |= top_bits(~differs) << i;
    }
    return mask;
}

KERNEL_INLINE size_t list(uint64_t mask, uint32_t base, uint32_t *out)
{
    size_t count = 0;
    for (; mask; mask &= mask - 1)
        out[count++] = base + (uint32_t)__builtin_ctzll(mask);
    return count;
}

static size_t fold_ascii(const word_rule *rule, batchrun_slice text, char *out, uint32_t *others)
{
    return fold_ascii_loop(rule, text, out, others, fold_block, list);
}

static void find_edges(edge_search *search, size_t enough)
{
    find_edges_loop(search, enough, match, list);
}

static void make_values(const char *text, const uint32_t *edges, size_t count,
                        batchrun_value *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (batchrun_value){.text = text + edges[2 * i],
                                     .size = edges[2 * i + 1] - edges[2 * i],
                                     .kind = BATCHRUN_VALUE_TEXT};
}

const word_kernels word_kernels_portable = {fold_ascii, find_edges, make_values};
