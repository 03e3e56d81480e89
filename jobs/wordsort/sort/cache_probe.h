/* The hot part of word_cache.c: looks for each word of a batch at the first place of its bucket. */
#pragma once

#include "base/cpu.h"
#include "wordsort/sort/key.h"

#include <batchrun/plugin.h>

#define CACHE_BATCH 256
#define CACHE_WAYS 4U
/* A hash is the high half of the sum of these times the halves of a short word. */
#define HASH_FIRST UINT64_C(0x9e3779b97f4a7c15)
#define HASH_SECOND UINT64_C(0xd6e8feb86659fd93)

/* The bytes of a word, zeros, and in the last byte its size plus one. A free slot is all zeros. A
 * long word gives a value that no slot holds. */
typedef struct {
    uint64_t halves __attribute__((vector_size(16)));
} short_word;

typedef struct {
    _Alignas(64) short_word shorts[CACHE_BATCH];
    uint32_t firsts[CACHE_BATCH]; /* the first slot of each word's bucket */
    uint32_t absent[CACHE_BATCH]; /* the indexes of the words that are not in that slot */
    size_t absent_count;
} probe_result;

typedef struct {
    short_word *slots;
    size_t bucket_count;
} short_table;

/* Takes up to CACHE_BATCH texts. */
typedef void cache_probe(short_table table, const batchrun_value *words, size_t count,
                         probe_result *result);

cache_probe *cache_probe_for(cpu_level level);
#if CPU_X86
cache_probe cache_probe_avx512;
#endif
/* Adds the words from `start` on to a result. This is the portable probe, and ends the others. */
void cache_probe_from(short_table table, const batchrun_value *words, size_t start, size_t count,
                      probe_result *result);

HOT_INLINE bool short_words_differ(const short_word *a, const short_word *b)
{
    return ((a->halves[0] ^ b->halves[0]) | (a->halves[1] ^ b->halves[1])) != 0;
}
