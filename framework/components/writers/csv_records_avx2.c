#include "components/writers/csv_records.h"

#include "base/memory.h"

#if CPU_X86
#include <immintrin.h>

#define STEP sizeof(__m256i)

TARGET_AVX2 static inline __m256i equal_to(__m256i bytes, char byte)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte));
}

TARGET_AVX2 static inline __m256i copy_step(char *to, const char *text)
{
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
    _mm256_storeu_si256((__m256i *)to, bytes);
    return bytes;
}

/* `size` is at most STEP. */
TARGET_AVX2 static inline uint32_t first_bits(__m256i matches, size_t size)
{
    return _bzhi_u32((uint32_t)_mm256_movemask_epi8(matches), (uint32_t)size);
}

/* Each step ends after a quote, if it has one, and writes that quote again. */
TARGET_AVX2 static char *put_quoted(char *to, const char *text, size_t size)
{
    *to++ = '"';
    for (const char *const end = text + size; text < end;) {
        const size_t most = size_min(STEP, (size_t)(end - text));
        const uint32_t quotes = first_bits(equal_to(copy_step(to, text), '"'), most);
        const size_t step = quotes ? _tzcnt_u32(quotes) + 1 : most;
        to[step] = '"';
        to += step + (quotes != 0);
        text += step;
    }
    *to++ = '"';
    return to;
}

TARGET_AVX2 static inline bool copy_finds_special(char delimiter, char *to, const char *text,
                                                  size_t size)
{
    const __m256i bytes = copy_step(to, text);
    const __m256i line_ends = _mm256_or_si256(equal_to(bytes, '\n'), equal_to(bytes, '\r'));
    const __m256i others = _mm256_or_si256(equal_to(bytes, '"'), equal_to(bytes, delimiter));
    return first_bits(_mm256_or_si256(line_ends, others), size);
}

TARGET_AVX2 static inline char *put_text(char delimiter, char *to, const char *text, size_t size)
{
    size_t at = 0;
    for (; size - at > STEP; at += STEP)
        if (copy_finds_special(delimiter, to + at, text + at, STEP))
            return put_quoted(to, text, size);
    if (__builtin_expect(copy_finds_special(delimiter, to + at, text + at, size - at), 0))
        return put_quoted(to, text, size);
    return to + size;
}

TARGET_AVX2 void csv_encode_avx2(const csv_style *style, csv_table table, file_worker *out)
{
    csv_encode_with(put_text, style, table, out);
}
#endif
