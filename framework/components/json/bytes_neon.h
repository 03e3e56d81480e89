/* Part of bytes.h. */
#pragma once

#include "base/neon.h"

static inline unsigned json_stops(const char *at)
{
    const uint8x16_t bytes = neon_load(at);
    const uint8x16_t controls = vcltq_u8(bytes, vdupq_n_u8(' '));
    return neon_bits(neon_equal(bytes, '"') | neon_equal(bytes, '\\') | controls);
}

static inline unsigned json_differences(const char *a, const char *b)
{
    return neon_bits(~vceqq_u8(neon_load(a), neon_load(b)));
}

static inline json_marks json_marks_at(const char *at)
{
    const uint8x16_t bytes = neon_load(at);
    const uint8x16_t braces = bytes | vdupq_n_u8('{' ^ '[');
    const uint64_t all = neon_block_bits(neon_equal(bytes, '"'), neon_equal(bytes, '\\'),
                                         neon_equal(braces, '{'), neon_equal(braces, '}'));
    return (json_marks){(uint16_t)all, (uint16_t)(all >> 16), (uint16_t)(all >> 32), all >> 48};
}
