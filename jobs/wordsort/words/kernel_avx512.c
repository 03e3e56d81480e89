#include "wordsort/words/kernel_loops.h"

#if CPU_X86
#include <immintrin.h>

TARGET_AVX512 KERNEL_INLINE uint64_t fold_block(const word_rule *rule, const char *block, char *out)
{
    const __m512i bytes = _mm512_loadu_si512(block);
    const __mmask64 is_ascii = _mm512_cmpge_epi8_mask(bytes, _mm512_setzero_si512());
    _mm512_storeu_si512(out, _mm512_mask2_permutex2var_epi8(_mm512_loadu_si512(rule->ascii), bytes,
                                                            is_ascii,
                                                            _mm512_loadu_si512(rule->ascii + 64)));
    return _mm512_cmpge_epu8_mask(bytes, _mm512_set1_epi8((char)0xC0));
}

TARGET_AVX512 KERNEL_INLINE uint64_t match(const char *block, char byte)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(byte));
}

TARGET_AVX512 KERNEL_INLINE void store_sixteen(__m128i indexes, uint32_t base, uint32_t *out)
{
    _mm512_storeu_si512(
        out, _mm512_add_epi32(_mm512_cvtepu8_epi32(indexes), _mm512_set1_epi32((int)base)));
}

TARGET_AVX512 KERNEL_INLINE size_t list(uint64_t mask, uint32_t base, uint32_t *out)
{
    const __m512i all = _mm512_set_epi64(0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928,
                                         0x2726252423222120, 0x1F1E1D1C1B1A1918, 0x1716151413121110,
                                         0x0F0E0D0C0B0A0908, 0x0706050403020100);
    const __m512i indexes = _mm512_mask_compress_epi8(all, mask, all);
    const size_t count = (size_t)_mm_popcnt_u64(mask);
    store_sixteen(_mm512_castsi512_si128(indexes), base, out);
    store_sixteen(_mm512_extracti32x4_epi32(indexes, 1), base, out + 16);
    if (count > 32) {
        store_sixteen(_mm512_extracti32x4_epi32(indexes, 2), base, out + 32);
        store_sixteen(_mm512_extracti32x4_epi32(indexes, 3), base, out + 48);
    }
    return count;
}

TARGET_AVX512 static size_t fold_ascii(const word_rule *rule, batchrun_slice text, char *out,
                                       uint32_t *others)
{
    return fold_ascii_loop(rule, text, out, others, fold_block, list);
}

TARGET_AVX512 static void find_edges(edge_search *search, size_t enough)
{
    find_edges_loop(search, enough, match, list);
}

/* A value is two 64-bit lanes: the address, then the size below the kind. */
TARGET_AVX512 static void make_values(const char *text, const uint32_t *edges, size_t count,
                                      batchrun_value *values)
{
    const __m512i base = _mm512_set1_epi64((intptr_t)text);
    const __m512i kind = _mm512_set1_epi64((int64_t)BATCHRUN_VALUE_TEXT << 32);
    const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
    for (size_t i = 0; i < count; i += 8) {
        const __m512i pairs = _mm512_loadu_si512(edges + 2 * i);
        const __m512i starts = _mm512_and_si512(pairs, _mm512_set1_epi64(UINT32_MAX));
        const __m512i sizes = _mm512_sub_epi64(_mm512_srli_epi64(pairs, 32), starts);
        const __m512i first = _mm512_add_epi64(starts, base);
        const __m512i second = _mm512_or_si512(sizes, kind);
        _mm512_storeu_si512(values + i, _mm512_permutex2var_epi64(first, low, second));
        _mm512_storeu_si512(values + i + 4, _mm512_permutex2var_epi64(first, high, second));
    }
}

const word_kernels word_kernels_avx512 = {fold_ascii, find_edges, make_values};
#endif
