#include "base/cpu.h"

#if CPU_ARM
#include "base/neon.h"
#include "components/parity.h"

#define KERNEL

static inline uint64_t matches(const char *block, char byte)
{
    return neon_matches(block, byte);
}

static inline void put_offsets(uint32_t *to, uint32_t base, uint64_t bits)
{
    neon_list(bits, base, to);
}

#include "components/readers/csv/kernel_loops.h"

const csv_kernels csv_kernels_vector = {first_line, all_lines, index_fields};
#endif
