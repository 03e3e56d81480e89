#include "wordsort/words/kernel_loops.h"

#if CPU_X86
#include <immintrin.h>

TARGET_AVX2 KERNEL_INLINE uint64_t top_bits(__m256i bytes)
{
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

TARGET_AVX2 KERNEL_INLINE uint64_t fold_half(const word_rule *rule, const char *half, char *out)
{
    const __m256i bytes = _mm256_loadu_si256((const void *)half);
    const __m256i spaces =
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)rule->ascii_spaces));
    const __m256i bits = _mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201));
    const __m256i high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(7));
    const __m256i bit = _mm256_shuffle_epi8(bits, high);
    /* The shuffle gives zero for bytes outside ASCII, so they are never spaces. */
    const __m256i is_space =
        _mm256_cmpeq_epi8(_mm256_and_si256(_mm256_shuffle_epi8(spaces, bytes), bit), bit);
    const __m256i is_capital =
        _mm256_and_si256(_mm256_cmpgt_epi8(bytes, _mm256_set1_epi8('A' - 1)),
                         _mm256_cmpgt_epi8(_mm256_set1_epi8('Z' + 1), bytes));
    const __m256i shift = _mm256_set1_epi8(rule->lowercase ? 'a' - 'A' : 0);
    const __m256i cased = _mm256_add_epi8(bytes, _mm256_and_si256(is_capital, shift));
    _mm256_storeu_si256((void *)out, _mm256_blendv_epi8(cased, _mm256_set1_epi8(' '), is_space));
    return top_bits(_mm256_and_si256(bytes, _mm256_add_epi8(bytes, bytes)));
}

TARGET_AVX2 KERNEL_INLINE uint64_t fold_block(const word_rule *rule, const char *block, char *out)
{
    return fold_half(rule, block, out) | fold_half(rule, block + 32, out + 32) << 32;
}

TARGET_AVX2 KERNEL_INLINE uint64_t match(const char *block, char byte)
{
    const __m256i wanted = _mm256_set1_epi8(byte);
    const __m256i low = _mm256_loadu_si256((const void *)block);
    const __m256i high = _mm256_loadu_si256((const void *)(block + 32));
    return top_bits(_mm256_cmpeq_epi8(low, wanted)) | top_bits(_mm256_cmpeq_epi8(high, wanted))
                                                          << 32;
}

/* For each set of eight bits, the indexes of those that are set, one in each byte. */
#define INDEX(set, bit)                                                                            \
    ((uint64_t)((set) >> (bit)&1) * (bit) << 8 * __builtin_popcount((set) & ((1 << (bit)) - 1)))
#define INDEXES_1(set)                                                                             \
    (INDEX(set, 1) | INDEX(set, 2) | INDEX(set, 3) | INDEX(set, 4) | INDEX(set, 5) |               \
     INDEX(set, 6) | INDEX(set, 7))
#define INDEXES_4(set)                                                                             \
    INDEXES_1(set), INDEXES_1((set) + 1), INDEXES_1((set) + 2), INDEXES_1((set) + 3)
#define INDEXES_16(set)                                                                            \
    INDEXES_4(set), INDEXES_4((set) + 4), INDEXES_4((set) + 8), INDEXES_4((set) + 12)
#define INDEXES_64(set)                                                                            \
    INDEXES_16(set), INDEXES_16((set) + 16), INDEXES_16((set) + 32), INDEXES_16((set) + 48)
static const uint64_t indexes[256] = {INDEXES_64(0), INDEXES_64(64), INDEXES_64(128),
                                      INDEXES_64(192)};

TARGET_AVX2 KERNEL_INLINE size_t list(uint64_t mask, uint32_t base, uint32_t *out)
{
    __m256i offset = _mm256_set1_epi32((int)base);
    size_t count = 0;
#pragma GCC unroll 8
    for (unsigned shift = 0; shift < KERNEL_BLOCK; shift += 8) {
        const uint8_t set = (uint8_t)(mask >> shift);
        const __m256i found = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&indexes[set]));
        _mm256_storeu_si256((void *)(out + count), _mm256_add_epi32(found, offset));
        offset = _mm256_add_epi32(offset, _mm256_set1_epi32(8));
        count += (size_t)_mm_popcnt_u32(set);
    }
    return count;
}

/* For masks that mostly have a few bits: writing four offsets, wanted or not, needs no branch. */
TARGET_AVX2 KERNEL_INLINE size_t list_few(uint64_t mask, uint32_t base, uint32_t *out)
{
    const size_t count = (size_t)_mm_popcnt_u64(mask);
    if (count > 4)
        return list(mask, base, out);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++, mask = _blsr_u64(mask))
        out[i] = base + (uint32_t)_tzcnt_u64(mask);
    return count;
}

TARGET_AVX2 static size_t fold_ascii(const word_rule *rule, batchrun_slice text, char *out,
                                     uint32_t *others)
{
    return fold_ascii_loop(rule, text, out, others, fold_block, list_few);
}

TARGET_AVX2 static void find_edges(edge_search *search, size_t enough)
{
    find_edges_loop(search, enough, match, list);
}

/* A value is two 64-bit lanes: the address, then the size below the kind. */
TARGET_AVX2 static void make_values(const char *text, const uint32_t *edges, size_t count,
                                    batchrun_value *values)
{
    const __m256i base = _mm256_set1_epi64x((intptr_t)text);
    const __m256i kind = _mm256_set1_epi64x((int64_t)BATCHRUN_VALUE_TEXT << 32);
    for (size_t i = 0; i < count; i += 4) {
        const __m256i pairs = _mm256_permute4x64_epi64(
            _mm256_loadu_si256((const void *)(edges + 2 * i)), _MM_SHUFFLE(3, 1, 2, 0));
        const __m256i starts = _mm256_and_si256(pairs, _mm256_set1_epi64x(UINT32_MAX));
        const __m256i sizes = _mm256_sub_epi64(_mm256_srli_epi64(pairs, 32), starts);
        const __m256i first = _mm256_add_epi64(starts, base);
        const __m256i second = _mm256_or_si256(sizes, kind);
        _mm256_storeu_si256((void *)(values + i), _mm256_unpacklo_epi64(first, second));
        _mm256_storeu_si256((void *)(values + i + 2), _mm256_unpackhi_epi64(first, second));
    }
}

const word_kernels word_kernels_vector = {fold_ascii, find_edges, make_values};
#endif
