/* What the AVX2 and AVX-512 kernels share. */
#pragma once

#include "base/cpu.h"

#include <immintrin.h>
#include <stdint.h>

/* A carry-less product with all ones adds each bit to every higher one. */
TARGET_AVX2 static inline uint64_t running_parity(uint64_t bits)
{
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)bits), _mm_set1_epi8(-1), 0));
}
