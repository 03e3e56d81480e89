/* The kernels for any processor, eight bytes at a time. */
#include "components/parity.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define KERNEL
#define EACH_BYTE UINT64_C(0x0101010101010101)

static inline uint64_t matches(const char *block, char byte)
{
    const uint64_t low_bits = 0x7F * EACH_BYTE;
    uint64_t bits = 0;
    for (size_t at = 0; at < 64; at += 8) {
        uint64_t word = 0;
        memcpy(&word, block + at, sizeof word);
        word = le64toh(word) ^ (unsigned char)byte * EACH_BYTE;
        const uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        /* The product gathers the top bit of each byte. */
        bits |= zeros * UINT64_C(0x0002040810204081) >> 56 << at;
    }
    return bits;
}

static inline void put_offsets(uint32_t *to, uint32_t base, uint64_t bits)
{
    for (; bits; bits &= bits - 1)
        *to++ = base + (uint32_t)__builtin_ctzll(bits);
}

#include "components/readers/csv/kernel_loops.h"

const csv_kernels csv_kernels_portable = {first_line, all_lines, index_fields};
