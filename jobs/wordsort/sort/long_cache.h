/* Keeps repeats of long words from the log. See word_cache.h. */
#pragma once

#include "wordsort/sort/cache_probe.h"
#include "wordsort/sort/key_log.h"

typedef struct {
    key_log *log;
    struct long_slot *slots;
    size_t slot_count, most_slots; /* powers of two */
    size_t entry_count;
    char *entries;
    size_t used, capacity; /* bytes of `entries` */
} long_cache;

/* `memory` is a zeroed part of a region, of 64 KiB or more, which stays the caller's. */
void long_cache_init(long_cache *self, key_log *log, void *memory, size_t size);
/* Takes up to CACHE_BATCH words, and adds how many it passed to the log to `*misses`. */
bool long_cache_add(long_cache *self, const batchrun_slice *words, size_t count, size_t *misses);
/* Passes the repeats that it has counted to the log. */
bool long_cache_drain(long_cache *self);
