/* Gathers words in any order, repeats included, and spills them as sorted runs of distinct keys. */
#pragma once

#include "wordsort/sort/collation.h"
#include "wordsort/sort/run_writer.h"

/* Bounds on the memory of a log: room for the longest key, and offsets that fit 32 bits. */
#define KEY_LOG_LEAST (MAX_KEY + 64 * KIB)
#define KEY_LOG_MOST (1024 * MIB)

/* Starts zeroed. */
typedef struct {
    batchrun_context *context; /* the owner sets this before it adds or spills */
    key_prefix *shorts;        /* short keys that stand for one occurrence, growing upwards */
    size_t short_count;
    char *records; /* all other keys, growing downwards */
    size_t record_count;
    size_t size;
    size_t room; /* what neither the keys nor their sorting will need */
    run_writer writer;
    collator collator;
} key_log;

/* `memory` is a part of a region, which stays the caller's. */
void key_log_init(key_log *self, key_style style, void *memory, size_t size);
/* Adds occurrences of a word of at most MAX_WORD bytes, from whose start sixteen bytes can be read.
 * Spills if the log is full. */
bool key_log_add(key_log *self, batchrun_slice word, uint64_t count);
/* Adds one occurrence of each of these texts. */
bool key_log_add_all(key_log *self, const batchrun_value *words, size_t count);
/* Writes a run, unless the log is empty. */
bool key_log_spill(key_log *self);
