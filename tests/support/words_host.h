/* Runs the words processor alone, under a host that only listens. */
#pragma once

#include "support/random.h"
#include "support/test.h"

typedef struct {
    const char *separators, *field; /* may be NULL */
    bool keep_case;
    const char *kernel; /* as BATCHRUN_KERNEL spells it; NULL for the best */
    /* If not zero, the text comes in reads of up to this size and is cut where the processor says.
     */
    size_t read_size;
    uint64_t seed; /* of the reads' sizes */
} words_setup;

typedef struct {
    batchrun_slice words; /* in order, each followed by a line feed; then a NUL */
    const char *error;    /* empty if there was none */
    size_t error_offset;
    size_t largest_chunk, largest_batch, memory_per_worker;
} words_result;

words_result words_of_text(words_setup setup, batchrun_slice text);
words_result words_of_records(words_setup setup, batchrun_batch *batch);
