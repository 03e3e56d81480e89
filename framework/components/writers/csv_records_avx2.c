#include "components/writers/csv_records.h"

#if CPU_X86
#include <immintrin.h>

#define KERNEL TARGET_AVX2
#define STEP sizeof(__m256i)

KERNEL static inline __m256i equal_to(__m256i bytes, char byte)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte));
}

KERNEL static inline __m256i copy_step(char *to, const char *text)
{
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)text);
    _mm256_storeu_si256((__m256i *)to, bytes);
    return bytes;
}

/* `size` is at most STEP. */
KERNEL static inline uint32_t first_bits(__m256i matches, size_t size)
{
    return _bzhi_u32((uint32_t)_mm256_movemask_epi8(matches), (uint32_t)size);
}

KERNEL static inline uint32_t copy_finds_quotes(char *to, const char *text, size_t size)
{
    return first_bits(equal_to(copy_step(to, text), '"'), size);
}

KERNEL static inline bool copy_finds_special(char delimiter, char *to, const char *text,
                                             size_t size)
{
    const __m256i bytes = copy_step(to, text);
    const __m256i line_ends = _mm256_or_si256(equal_to(bytes, '\n'), equal_to(bytes, '\r'));
    const __m256i others = _mm256_or_si256(equal_to(bytes, '"'), equal_to(bytes, delimiter));
    return first_bits(_mm256_or_si256(line_ends, others), size);
}

#include "components/writers/csv_records_loops.h"
#endif
