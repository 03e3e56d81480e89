#include "base/cpu.h"

#if CPU_ARM
#include "base/neon.h"

#include <stdbool.h>

#define KERNEL

typedef uint8x16_t vector;

static inline uint64_t block_bits(const vector *parts)
{
    return neon_block_bits(parts[0], parts[1], parts[2], parts[3]);
}

static inline bool any_top_bit(vector bytes)
{
    return vmaxvq_u8(bytes) >= 128;
}

static inline uint64_t first_place(uint64_t bits)
{
    return neon_first_place(bits);
}

static inline vector look_up(const uint8_t *table, vector nibbles)
{
    return vqtbl1q_u8(neon_load(table), nibbles);
}

static inline vector excess(vector bytes, uint8_t byte)
{
    return vqsubq_u8(bytes, vdupq_n_u8(byte));
}

#include "base/text_loops.h"
#endif
