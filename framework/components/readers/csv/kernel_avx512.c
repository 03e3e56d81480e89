#include "base/cpu.h"

#if CPU_X86
#include "components/readers/csv/kernel_x86.h"

#define KERNEL TARGET_AVX512

KERNEL static inline uint64_t matches(const char *block, char byte)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(byte));
}

KERNEL static inline void put_offsets(uint32_t *to, uint32_t base, uint64_t bits)
{
    const __m512i counting = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    __m512i places = _mm512_maskz_compress_epi8(bits, counting);
    const uint32_t *const end = to + __builtin_popcountll(bits);
    do {
        const __m512i next = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
        _mm512_storeu_si512(to, _mm512_add_epi32(next, _mm512_set1_epi32((int)base)));
        places = _mm512_alignr_epi32(places, places, 4);
        to += 16;
    } while (to < end);
}

#include "components/readers/csv/kernel_loops.h"

const csv_kernels csv_kernels_avx512 = {first_line, all_lines, index_fields};
#endif
