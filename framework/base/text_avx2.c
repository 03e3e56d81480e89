#include "base/text_avx2.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#include <string.h>

TARGET_AVX2 static inline __m256i load(const char *data)
{
    return _mm256_loadu_si256((const __m256i *)data);
}

TARGET_AVX2 static inline uint64_t byte_mask(const char *data, char byte)
{
    const __m256i wanted = _mm256_set1_epi8(byte);
    const uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(data), wanted));
    const uint64_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(data + 32), wanted));
    return low | high << 32;
}

TARGET_AVX2 size_t text_count_byte_avx2(batchrun_slice text, char byte)
{
    size_t count = 0;
    size_t at = 0;
    for (; at + 64 <= text.size; at += 64)
        count += (size_t)_mm_popcnt_u64(byte_mask(text.data + at, byte));
    if (at < text.size)
        count += (size_t)_mm_popcnt_u64(
            _bzhi_u64(byte_mask(text.data + at, byte), (unsigned)(text.size - at)));
    return count;
}

/* Places are written four at a time, needed or not, so that the branches are easy to predict. */
TARGET_AVX2 size_t text_find_each_avx2(batchrun_slice text, char byte, uint32_t *places)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        uint64_t mask = byte_mask(text.data + at, byte);
        if (text.size - at < 64)
            mask = _bzhi_u64(mask, (unsigned)(text.size - at));
        uint32_t *next = places + count;
        count += (size_t)_mm_popcnt_u64(mask);
        do {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++, mask = _blsr_u64(mask))
                *next++ = (uint32_t)(at + _tzcnt_u64(mask));
        } while (mask);
    }
    return count;
}

/* The places among 32 at which the first, the middle and the last byte are right. */
TARGET_AVX2 static inline __m256i likely_starts(const char *data, batchrun_slice wanted)
{
    const size_t middle = wanted.size / 2, last = wanted.size - 1;
    return _mm256_cmpeq_epi8(load(data), _mm256_set1_epi8(wanted.data[0])) &
           _mm256_cmpeq_epi8(load(data + middle), _mm256_set1_epi8(wanted.data[middle])) &
           _mm256_cmpeq_epi8(load(data + last), _mm256_set1_epi8(wanted.data[last]));
}

TARGET_AVX2 size_t text_find_avx2(batchrun_slice text, batchrun_slice wanted)
{
    for (size_t at = 0; at + wanted.size <= text.size; at += 64) {
        const __m256i low = likely_starts(text.data + at, wanted);
        const __m256i high = likely_starts(text.data + at + 32, wanted);
        if (__builtin_expect(!_mm256_movemask_epi8(low | high), true))
            continue;
        uint64_t places = (uint32_t)_mm256_movemask_epi8(low) |
                          (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
        for (; places; places &= places - 1) {
            const size_t place = at + _tzcnt_u64(places);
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

TARGET_AVX2 static inline __m256i look_up(const unsigned char *table, __m256i nibbles)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)),
                               nibbles & _mm256_set1_epi8(15));
}

/* Not zero where one of these 32 bytes cannot follow those before it. Reads three bytes back. */
TARGET_AVX2 static inline __m256i faults(const char *data)
{
    const __m256i first = load(data - 1);
    const __m256i pairs = look_up(by_first_high, _mm256_srli_epi16(first, 4)) &
                          look_up(by_first_low, first) &
                          look_up(by_second_high, _mm256_srli_epi16(load(data), 4));
    const __m256i third = _mm256_subs_epu8(load(data - 2), _mm256_set1_epi8(0xE0 - TWICE));
    const __m256i fourth = _mm256_subs_epu8(load(data - 3), _mm256_set1_epi8(0xF0 - TWICE));
    return pairs ^ ((third | fourth) & _mm256_set1_epi8((char)TWICE));
}

/* The same for the 64 bytes from `at`, with zeros in place of those outside the text. */
TARGET_AVX2 static __m256i faults_at_edge(batchrun_slice text, size_t at)
{
    char copy[3 + 64] = {0};
    const size_t back = at ? 3 : 0;
    const size_t size = text.size - at < 64 ? text.size - at : 64;
    memcpy(copy + 3 - back, text.data + at - back, back + size);
    return faults(copy + 3) | faults(copy + 35);
}

TARGET_AVX2 bool text_is_utf8_avx2(batchrun_slice text)
{
    __m256i found = faults_at_edge(text, 0);
    size_t at = 64;
    for (; at + 64 <= text.size; at += 64) {
        const char *const data = text.data + at;
        if (_mm256_movemask_epi8(load(data - 1) | load(data) | load(data + 32)))
            found |= faults(data) | faults(data + 32);
    }
    if (at <= text.size)
        found |= faults_at_edge(text, at);
    return _mm256_testz_si256(found, found);
}
#endif
