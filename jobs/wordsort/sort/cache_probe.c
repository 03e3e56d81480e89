/* One pass hashes and prefetches. A second, with no branch to mispredict, compares. */
#include "wordsort/sort/cache_probe.h"

HOT_INLINE short_word short_word_of(const batchrun_value *word)
{
#define ONES(n) ((n) <= 0 ? 0 : (n) >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * ((n)&7)) - 1)
#define SHAPE(n)                                                                                   \
    {                                                                                              \
        ONES(n), ONES((n) - (n) / 16 - 8), 0, (uint64_t)((n) + 1) << 56                            \
    }
    static const uint64_t shapes[LONG_KEY + 1][4] __attribute__((aligned(32))) = {
        SHAPE(0),  SHAPE(1),  SHAPE(2),  SHAPE(3),  SHAPE(4),  SHAPE(5),
        SHAPE(6),  SHAPE(7),  SHAPE(8),  SHAPE(9),  SHAPE(10), SHAPE(11),
        SHAPE(12), SHAPE(13), SHAPE(14), SHAPE(15), SHAPE(16)};
#undef SHAPE
#undef ONES
    const uint64_t *const shape = shapes[size_min(word->size, LONG_KEY)];
    const short_word mask = {{htole64(shape[0]), htole64(shape[1])}};
    const short_word size = {{htole64(shape[2]), htole64(shape[3])}};
    short_word bytes;
    memcpy(&bytes, word->text, sizeof bytes);
    return (short_word){(bytes.halves & mask.halves) | size.halves};
}

HOT_INLINE uint32_t first_slot(short_word word, size_t bucket_count)
{
    const uint64_t hash = (word.halves[0] * HASH_FIRST + word.halves[1] * HASH_SECOND) >> 32;
    return (uint32_t)(hash * bucket_count >> 32) * CACHE_WAYS;
}

void cache_probe_from(short_table table, const batchrun_value *words, size_t start, size_t count,
                      probe_result *result)
{
#pragma GCC unroll 2
    for (size_t i = start; i < count; i++) {
        result->shorts[i] = short_word_of(&words[i]);
        result->firsts[i] = first_slot(result->shorts[i], table.bucket_count);
        __builtin_prefetch(&table.slots[result->firsts[i]]);
    }
    size_t absent = result->absent_count;
#pragma GCC unroll 4
    for (size_t i = start; i < count; i++) {
        result->absent[absent] = (uint32_t)i;
        absent += short_words_differ(&table.slots[result->firsts[i]], &result->shorts[i]);
    }
    result->absent_count = absent;
}

static void cache_probe_portable(short_table table, const batchrun_value *words, size_t count,
                                 probe_result *result)
{
    result->absent_count = 0;
    cache_probe_from(table, words, 0, count, result);
}

/* AVX2 and NEON take the portable probe. Neither can multiply 64-bit lanes or pack chosen lanes
 * together, and the portable one already handles each word as a vector. */
cache_probe *cache_probe_for(cpu_level level)
{
#if CPU_X86
    if (level == CPU_AVX512)
        return cache_probe_avx512;
#endif
    (void)level;
    return cache_probe_portable;
}
