/* Finds what lies between quotes, without a carry-less product. Not every processor with NEON has
 * one, and there each of these six steps is one instruction. */
#pragma once

#include <stdint.h>

/* Bit N is set if an odd number of the bits up to N are. */
static inline uint64_t running_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned step = 0; step < 6; step++)
        bits ^= bits << (1U << step);
    return bits;
}
