#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define KERNEL TARGET_AVX2

typedef uint8_t vector __attribute__((vector_size(32)));

KERNEL static inline uint64_t top_bits(vector bytes)
{
    return (uint32_t)_mm256_movemask_epi8((__m256i)bytes);
}

KERNEL static inline uint64_t block_bits(const vector *parts)
{
    return top_bits(parts[0]) | top_bits(parts[1]) << 32;
}

KERNEL static inline bool any_top_bit(vector bytes)
{
    return top_bits(bytes);
}

KERNEL static inline uint64_t first_place(uint64_t bits)
{
    return _tzcnt_u64(bits);
}

KERNEL static inline vector look_up(const uint8_t *table, vector nibbles)
{
    return (vector)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)), (__m256i)nibbles);
}

KERNEL static inline vector excess(vector bytes, uint8_t byte)
{
    return (vector)_mm256_subs_epu8((__m256i)bytes, _mm256_set1_epi8((char)byte));
}

#include "base/text_loops.h"
#endif
