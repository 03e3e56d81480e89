#include "components/writers/csv_records.h"

#if CPU_ARM
#include "base/neon.h"

#define KERNEL
#define STEP sizeof(uint8x16_t)

static inline uint8x16_t copy_step(char *to, const char *text)
{
    const uint8x16_t bytes = neon_load(text);
    vst1q_u8((uint8_t *)to, bytes);
    return bytes;
}

static inline uint8x16_t only_first(uint8x16_t matches, size_t size)
{
    const uint8x16_t places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return matches & vcltq_u8(places, vdupq_n_u8((uint8_t)size));
}

static inline uint32_t copy_finds_quotes(char *to, const char *text, size_t size)
{
    return neon_bits(only_first(neon_equal(copy_step(to, text), '"'), size));
}

static inline bool copy_finds_special(char delimiter, char *to, const char *text, size_t size)
{
    const uint8x16_t bytes = copy_step(to, text);
    const uint8x16_t line_ends = neon_equal(bytes, '\n') | neon_equal(bytes, '\r');
    const uint8x16_t others = neon_equal(bytes, '"') | neon_equal(bytes, delimiter);
    return vmaxvq_u8(only_first(line_ends | others, size));
}

#include "components/writers/csv_records_loops.h"
#endif
