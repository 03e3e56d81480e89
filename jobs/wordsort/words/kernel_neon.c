#include "wordsort/words/kernel_loops.h"

#if CPU_ARM
#include "base/neon.h"

/* A look-up covers 64 items, and leaves a lane as it is if its index lies beyond them. */
KERNEL_INLINE uint8x16_t fold_part(const word_rule *rule, const char *part, char *out)
{
    const uint8x16_t bytes = neon_load(part);
    const uint8x16_t low = vqtbx4q_u8(bytes, vld1q_u8_x4(rule->ascii), bytes);
    vst1q_u8((uint8_t *)out,
             vqtbx4q_u8(low, vld1q_u8_x4(rule->ascii + 64), bytes - vdupq_n_u8(64)));
    return vcgeq_u8(bytes, vdupq_n_u8(0xC0));
}

KERNEL_INLINE uint64_t fold_block(const word_rule *rule, const char *block, char *out)
{
    return neon_block_bits(fold_part(rule, block, out), fold_part(rule, block + 16, out + 16),
                           fold_part(rule, block + 32, out + 32),
                           fold_part(rule, block + 48, out + 48));
}

static size_t fold_ascii(const word_rule *rule, batchrun_slice text, char *out, uint32_t *others)
{
    return fold_ascii_loop(rule, text, out, others, fold_block, neon_list);
}

static void find_edges(edge_search *search, size_t enough)
{
    find_edges_loop(search, enough, neon_matches, neon_list);
}

/* A value is two 64-bit lanes: the address, then the size below the kind. */
static void make_values(const char *text, const uint32_t *edges, size_t count,
                        batchrun_value *values)
{
    const uint64x2_t base = vdupq_n_u64((uintptr_t)text);
    const uint64x2_t kind = vdupq_n_u64((uint64_t)BATCHRUN_VALUE_TEXT << 32);
    for (size_t i = 0; i < count; i += 2) {
        const uint32x2x2_t pairs = vld2_u32(edges + 2 * i);
        const uint32x2_t starts = pairs.val[0], sizes = pairs.val[1] - starts;
        const uint64x2x2_t lanes = {{vaddw_u32(base, starts), vaddw_u32(kind, sizes)}};
        vst2q_u64((void *)(values + i), lanes);
    }
}

const word_kernels word_kernels_vector = {fold_ascii, find_edges, make_values};
#endif
