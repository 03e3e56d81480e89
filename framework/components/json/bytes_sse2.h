/* Part of bytes.h. */
#pragma once

#include <emmintrin.h>

static inline __m128i json_bytes_equal(__m128i bytes, char byte)
{
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte));
}

static inline unsigned json_stops(const char *at)
{
    const __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
    return (unsigned)_mm_movemask_epi8(json_bytes_equal(bytes, '"') |
                                       json_bytes_equal(bytes, '\\') | controls);
}

static inline unsigned json_differences(const char *a, const char *b)
{
    const __m128i same =
        _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)a), _mm_loadu_si128((const __m128i *)b));
    return (unsigned)_mm_movemask_epi8(same) ^ UINT16_MAX;
}

static inline json_marks json_marks_at(const char *at)
{
    const __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    const __m128i braces = bytes | _mm_set1_epi8('{' ^ '[');
    return (json_marks){(unsigned)_mm_movemask_epi8(json_bytes_equal(bytes, '"')),
                        (unsigned)_mm_movemask_epi8(json_bytes_equal(bytes, '\\')),
                        (unsigned)_mm_movemask_epi8(json_bytes_equal(braces, '{')),
                        (unsigned)_mm_movemask_epi8(json_bytes_equal(braces, '}'))};
}
