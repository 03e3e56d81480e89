/* Tests of 16 bytes at once. Bit N of a result is about byte N. They are inlined into every string
 * that is read or written, so they use only what every processor of their kind has. */
#pragma once

#include <stdint.h>

#define JSON_STRIDE 16

typedef struct {
    uint64_t quotes, backslashes, openers, closers;
} json_marks;

/* The bytes that cannot stand in a string as they are: quotes, backslashes and controls. */
static inline unsigned json_stops_portable(const char *at)
{
    unsigned stops = 0;
    for (unsigned i = 0; i < JSON_STRIDE; i++)
        stops |= (unsigned)(at[i] == '"' || at[i] == '\\' || (unsigned char)at[i] < ' ') << i;
    return stops;
}

static inline unsigned json_differences_portable(const char *a, const char *b)
{
    unsigned differences = 0;
    for (unsigned i = 0; i < JSON_STRIDE; i++)
        differences |= (unsigned)(a[i] != b[i]) << i;
    return differences;
}

static inline json_marks json_marks_portable(const char *at)
{
    json_marks marks = {0};
    for (unsigned i = 0; i < JSON_STRIDE; i++) {
        marks.quotes |= (uint64_t)(at[i] == '"') << i;
        marks.backslashes |= (uint64_t)(at[i] == '\\') << i;
        marks.openers |= (uint64_t)(at[i] == '{' || at[i] == '[') << i;
        marks.closers |= (uint64_t)(at[i] == '}' || at[i] == ']') << i;
    }
    return marks;
}

#ifdef __SSE2__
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
#else
#define json_stops json_stops_portable
#define json_differences json_differences_portable
#define json_marks_at json_marks_portable
#endif
