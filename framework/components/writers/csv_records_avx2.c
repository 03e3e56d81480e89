#include "components/writers/csv_records.h"

#if CPU_X86
#include <immintrin.h>

TARGET_AVX2 static inline __m256i equal_to(__m256i bytes, char byte)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte));
}

TARGET_AVX2 static inline bool any_within(__m256i matches, size_t size)
{
    return _bzhi_u32((uint32_t)_mm256_movemask_epi8(matches), (uint32_t)size);
}

TARGET_AVX2 static inline char *put_short(const csv_style *style, char *to, const char *text,
                                          size_t size)
{
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
    const __m256i quotes = equal_to(bytes, '"');
    const __m256i line_ends = _mm256_or_si256(equal_to(bytes, '\n'), equal_to(bytes, '\r'));
    const __m256i others = _mm256_or_si256(line_ends, equal_to(bytes, style->delimiter));
    if (__builtin_expect(!any_within(_mm256_or_si256(quotes, others), size), 1)) {
        _mm256_storeu_si256((__m256i *)to, bytes);
        return to + size;
    }
    if (any_within(quotes, size))
        return csv_put_quoted(to, text, size);
    _mm256_storeu_si256((__m256i *)(to + 1), bytes);
    to[0] = to[size + 1] = '"';
    return to + size + 2;
}

TARGET_AVX2 void csv_encode_avx2(const csv_style *style, csv_table table, file_worker *out)
{
    csv_encode_with(put_short, style, table, out);
}
#endif
