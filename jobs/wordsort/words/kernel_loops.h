/* The logic that all kernels share. Each kernel file passes in its own steps for one block, which
 * the compiler inlines. In a mask, bit i stands for byte i of the block. */
#pragma once

#include "wordsort/words/kernels.h"

#define KERNEL_INLINE static inline __attribute__((always_inline))

/* Returns the mask of the bytes that start a character outside ASCII. */
typedef uint64_t fold_block_step(const word_rule *rule, const char *block, char *out);
/* Returns the mask of the bytes that equal `byte`. */
typedef uint64_t match_step(const char *block, char byte);
/* Writes `base` plus the index of each set bit, and returns how many. */
typedef size_t list_step(uint64_t mask, uint32_t base, uint32_t *out);

KERNEL_INLINE size_t fold_ascii_loop(const word_rule *rule, batchrun_slice text, char *out,
                                     uint32_t *others, fold_block_step *fold, list_step *list)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += KERNEL_BLOCK) {
        uint64_t starts = fold(rule, text.data + at, out + at);
        if (text.size - at < KERNEL_BLOCK)
            starts &= (UINT64_C(1) << (text.size - at)) - 1;
        count += list(starts, (uint32_t)at, others + count);
    }
    return count;
}

/* Whether an edge lies before a byte depends on that byte, the two before it and the one after.
 * Blocks overlap by those three, so no state passes from one to the next. */
KERNEL_INLINE void find_edges_loop(edge_search *search, size_t enough, match_step *match,
                                   list_step *list)
{
    enum { STRIDE = KERNEL_BLOCK - KERNEL_MARGIN - 1 };
    edge_search local = *search;
    for (; local.done < local.size && local.count < enough; local.done += STRIDE) {
        const char *const block = local.text + local.done - KERNEL_MARGIN;
        const uint64_t joiners = local.joins ? match(block, '\'') | match(block, '-') : 0;
        const uint64_t letters = ~(match(block, ' ') | joiners);
        const uint64_t inside = letters | (joiners & (letters << 1) & (letters >> 1));
        const uint64_t edges = (inside ^ (inside << 1)) >> KERNEL_MARGIN;
        local.count += list(edges & ((UINT64_C(1) << STRIDE) - 1), (uint32_t)local.done,
                            local.edges + local.count);
    }
    *search = local;
}
