#include "base/cpu.h"

#include "base/resources.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

static cpu_level supported_level(void)
{
#if CPU_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("pclmul"))
        return CPU_PORTABLE;
    /* Every processor with VBMI2 has the other AVX-512 parts that TARGET_AVX512 names. */
    return __builtin_cpu_supports("avx512vbmi2") ? CPU_AVX512 : CPU_VECTOR;
#else
    return CPU_ARM ? CPU_VECTOR : CPU_PORTABLE;
#endif
}

cpu_level cpu_best_level(void)
{
    const cpu_level supported = supported_level();
    const char *const wanted = getenv("BATCHRUN_KERNEL");
    if (wanted && !strcmp(wanted, "portable"))
        return CPU_PORTABLE;
    if (wanted && !strcmp(wanted, "avx2") && supported > CPU_VECTOR)
        return CPU_VECTOR;
    return supported;
}

unsigned cpu_cores(void)
{
    cpu_set_t sets[8]; /* room for the most cores that Linux supports */
    if (sched_getaffinity(0, sizeof sets, sets))
        return 1;
    const unsigned allowed = (unsigned)CPU_COUNT_S(sizeof sets, sets);
    const unsigned quota = resources_core_quota("");
    return quota && quota < allowed ? quota : allowed;
}
