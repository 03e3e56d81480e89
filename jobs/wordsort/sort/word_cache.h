/* Keeps repeated words from the log.
 *
 * A word that is not in the cache goes to the log at once. One that is there is dropped, or only
 * counted. So the cache may forget whatever it likes, since the sort removes the repeats that get
 * through, and it stays warm across spills and checkpoints. */
#pragma once

#include "wordsort/sort/long_cache.h"

#define WORD_CACHE_LEAST (512 * KIB)

typedef struct {
    key_log *log;
    char *memory;
    cache_probe *probe;
    short_table table;
    uint64_t *repeats; /* for each slot; NULL without counts */
    size_t most_buckets;
    size_t learned;      /* words put into the slots since they last grew */
    size_t seen, misses; /* since the cache's use was last judged */
    size_t bypass;       /* how many more words go straight to the log */
    long_cache longs;
} word_cache;

/* `memory` is the start of a region, which stays the caller's. */
void word_cache_init(word_cache *self, key_log *log, void *memory, size_t size);
/* Takes texts of at most MAX_WORD bytes. */
bool word_cache_add(word_cache *self, const batchrun_value *words, size_t count);
/* Passes the repeats that it has counted to the log. */
bool word_cache_drain(word_cache *self);
