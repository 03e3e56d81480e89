/* What the portable and NEON kernels share. Not every processor with NEON has a carry-less product,
 * and there each of these six steps is one instruction. */
#pragma once

#include <stdint.h>

static inline uint64_t running_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned step = 0; step < 6; step++)
        bits ^= bits << (1U << step);
    return bits;
}
