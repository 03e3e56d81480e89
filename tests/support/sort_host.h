/* Runs sorted-runs and then merge-runs alone, under a host whose files are in memory. */
#pragma once

#include "base/buffer.h"
#include "support/random.h"
#include "support/test.h"

typedef struct {
    bool dictionary, counts;
    const char *field;  /* may be NULL; the words are in a field "word" */
    unsigned workers;   /* 1 to 4 */
    size_t spare;       /* memory */
    size_t flush_every; /* words between checkpoints; 0 for none */
    /* Checkpoints are always due, and after each the merge resumes with other workers and memory.
     */
    bool resume;
    uint64_t failing_call; /* this read or append fails, counted from 1; 0 for none */
    uint64_t seed;
    /* If not NULL, it may change the checkpoint and each work file before each execution. */
    void (*damage)(buffer *bytes, bool is_checkpoint, void *argument);
    void *damage_argument;
} sort_setup;

typedef struct {
    batchrun_slice output;
    const char *error; /* empty if there was none */
    uint64_t read, written;
    uint64_t spilled; /* bytes, by the writer */
    uint64_t file_calls;
    size_t calls, files_kept;
    size_t files_made; /* by the merge */
} sort_result;

/* The texts must have padding. */
sort_result sort_values(sort_setup setup, batchrun_value *values, size_t count);
