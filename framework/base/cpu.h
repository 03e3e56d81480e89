/* What the processor offers. */
#pragma once

/* CPU_VECTOR is AVX2 on x86-64 and NEON on AArch64. A name that ends in _vector is defined by a
 * file for each, of which one is compiled. */
typedef enum { CPU_PORTABLE, CPU_VECTOR, CPU_AVX512 } cpu_level;

/* Attributes for the functions of a kernel. CPU_X86 says whether they can be compiled at all. */
#ifdef __x86_64__
#define CPU_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#define TARGET_AVX512                                                                              \
    __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul,avx512f,avx512bw,avx512dq,avx512vl,"        \
                          "avx512vbmi,avx512vbmi2")))
#else
#define CPU_X86 0
#endif

/* NEON is part of every such processor, so its kernels need no attribute. */
#if defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define CPU_ARM 1
#else
#define CPU_ARM 0
#endif

#define CPU_HAS_VECTORS (CPU_X86 || CPU_ARM)

/* The best kernels that can run here. BATCHRUN_KERNEL=portable or avx2 in the environment lowers
 * it. Ask once and keep the answer. */
cpu_level cpu_best_level(void);
/* The cores that this process may use, by its affinity and its CPU quota; at least 1. */
unsigned cpu_cores(void);

/* Starts to take a cache line from whichever core has it. On x86 the compiler's own only asks to
 * share it, unless the whole program is built for a particular processor. */
static inline void cpu_prefetch_to_write(const void *address)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}
