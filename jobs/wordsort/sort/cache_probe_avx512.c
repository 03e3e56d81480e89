/* The probe for eight words at a time. A value, a short word and a slot each fill one lane. */
#include "wordsort/sort/cache_probe.h"

#if CPU_X86
#include <immintrin.h>

#define STEP 8

_Static_assert(sizeof(batchrun_value) == 16 && offsetof(batchrun_value, size) == 8,
               "the size is the third 32-bit part of a lane");

TARGET_AVX512 HOT_INLINE __m512i load_lanes(const void *a, const void *b, const void *c,
                                            const void *d)
{
    const __m256i low = _mm256_loadu2_m128i(b, a), high = _mm256_loadu2_m128i(d, c);
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

TARGET_AVX512 HOT_INLINE __m512i short_words_of(const batchrun_value *words)
{
    const __m512i places =
        _mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16));
    const __m512i capped = _mm512_min_epu32(_mm512_loadu_si512(words), _mm512_set1_epi32(LONG_KEY));
    const __m512i sizes = _mm512_shuffle_epi8(capped, _mm512_set1_epi8(8));
    const __m512i ends = _mm512_maskz_add_epi8(0x8000800080008000, sizes, _mm512_set1_epi8(1));
    const __m512i texts = load_lanes(words[0].text, words[1].text, words[2].text, words[3].text);
    return _mm512_mask_mov_epi8(ends, _mm512_cmplt_epu8_mask(places, sizes), texts);
}

TARGET_AVX512 HOT_INLINE __m256i first_slots(__m512i a, __m512i b, size_t bucket_count)
{
    const __m512i firsts =
        _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
    const __m512i seconds =
        _mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
    const __m512i sums =
        _mm512_add_epi64(_mm512_mullo_epi64(firsts, _mm512_set1_epi64((long long)HASH_FIRST)),
                         _mm512_mullo_epi64(seconds, _mm512_set1_epi64((long long)HASH_SECOND)));
    const __m512i scaled =
        _mm512_mul_epu32(_mm512_srli_epi64(sums, 32), _mm512_set1_epi64((long long)bucket_count));
    return _mm256_slli_epi32(_mm512_cvtepi64_epi32(_mm512_srli_epi64(scaled, 32)),
                             __builtin_ctz(CACHE_WAYS));
}

/* Two bits for each of four words: whether each half differs from the slot's. */
TARGET_AVX512 HOT_INLINE __mmask8 differing_halves(const short_word *slots, const uint32_t *firsts,
                                                   const short_word *shorts)
{
    const __m512i held =
        load_lanes(&slots[firsts[0]], &slots[firsts[1]], &slots[firsts[2]], &slots[firsts[3]]);
    return _mm512_cmpneq_epi64_mask(held, _mm512_load_si512(shorts));
}

TARGET_AVX512 void cache_probe_avx512(short_table table, const batchrun_value *words, size_t count,
                                      probe_result *result)
{
    const size_t whole = count - count % STEP;
    for (size_t i = 0; i < whole; i += STEP) {
        const __m512i a = short_words_of(words + i), b = short_words_of(words + i + 4);
        _mm512_store_si512(result->shorts + i, a);
        _mm512_store_si512(result->shorts + i + 4, b);
        _mm256_store_si256((__m256i *)(result->firsts + i), first_slots(a, b, table.bucket_count));
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < whole; i++)
        __builtin_prefetch(&table.slots[result->firsts[i]]);
    size_t absent = 0;
    __m256i indexes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (size_t i = 0; i < whole; i += STEP) {
        /* Joined as masks: GCC 12 can leave stray bits when it widens a comparison's result. */
        const unsigned halves = _mm512_kunpackb(
            differing_halves(table.slots, result->firsts + i + 4, result->shorts + i + 4),
            differing_halves(table.slots, result->firsts + i, result->shorts + i));
        const unsigned differing = _pext_u32(halves | halves >> 1, 0x5555);
        _mm256_storeu_si256((__m256i *)(result->absent + absent),
                            _mm256_maskz_compress_epi32((__mmask8)differing, indexes));
        absent += (size_t)__builtin_popcount(differing);
        indexes = _mm256_add_epi32(indexes, _mm256_set1_epi32(STEP));
    }
    result->absent_count = absent;
    cache_probe_from(table, words, whole, count, result);
}
#endif
