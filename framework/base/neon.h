/* What the NEON kernels share. NEON has no instruction that gathers one bit from each byte, so each
 * byte of a comparison's result keeps a bit of its own, and neighbours are added up. */
#pragma once

#include <arm_neon.h>
#include <stddef.h>

static inline uint8x16_t neon_load(const void *at)
{
    return vld1q_u8(at);
}

static inline uint8x16_t neon_equal(uint8x16_t bytes, char byte)
{
    return vceqq_u8(bytes, vdupq_n_u8((uint8_t)byte));
}

/* A bit for each of 64 bytes, each of which is all ones or zero. */
static inline uint64_t neon_block_bits(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d)
{
    const uint8x16_t own = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));
    const uint8x16_t fours = vpaddq_u8(vpaddq_u8(a & own, b & own), vpaddq_u8(c & own, d & own));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
}

/* The same for 16 bytes. */
static inline uint16_t neon_bits(uint8x16_t a)
{
    return (uint16_t)neon_block_bits(a, a, a, a);
}

/* A bit for each of 64 bytes that equals `byte`. */
static inline uint64_t neon_matches(const char *block, char byte)
{
    return neon_block_bits(
        neon_equal(neon_load(block), byte), neon_equal(neon_load(block + 16), byte),
        neon_equal(neon_load(block + 32), byte), neon_equal(neon_load(block + 48), byte));
}

/* The place of the lowest set bit, or 64. */
static inline unsigned neon_first_place(uint64_t bits)
{
    return bits ? (unsigned)__builtin_ctzll(bits) : 64;
}

/* Writes `base` plus the place of each set bit, and returns how many. NEON cannot pack chosen lanes
 * together, so it writes eight at a time, wanted or not, which keeps the branch easy to predict. */
static inline size_t neon_list(uint64_t bits, uint32_t base, uint32_t *out)
{
    const size_t count = (size_t)__builtin_popcountll(bits);
    do {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, bits &= bits - 1)
            *out++ = base + neon_first_place(bits);
    } while (bits);
    return count;
}
