#include "base/cpu.h"

#if CPU_X86
#include "components/readers/csv/kernel_x86.h"

#define KERNEL TARGET_AVX2

KERNEL static inline uint64_t half_matches(const char *half, char byte)
{
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)half), _mm256_set1_epi8(byte)));
}

KERNEL static inline uint64_t matches(const char *block, char byte)
{
    return half_matches(block, byte) | half_matches(block + 32, byte) << 32;
}

KERNEL static inline void put_offsets(uint32_t *to, uint32_t base, uint64_t bits)
{
    do {
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++, bits &= bits - 1)
            *to++ = base + (uint32_t)_tzcnt_u64(bits);
    } while (bits);
}

#include "components/readers/csv/kernel_loops.h"

const csv_kernels csv_kernels_vector = {first_line, all_lines, index_fields};
#endif
