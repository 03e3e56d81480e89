/* One worker's path from text to batches of words. */
#pragma once

#include "wordsort/words/fold.h"

enum {
    SPLITTER_BATCH = 1280,             /* words, give or take a block's worth */
    SPLITTER_GATHER = FOLD_WINDOW / 2, /* less folded text than this waits for more */
    /* A long word can follow what was gathered and a separator with its marks, and passes the limit
     * by a window before that shows. */
    SPLITTER_CAPACITY = SPLITTER_GATHER + SEGMENT_MAX_FOLDED + WORD_MAX_SIZE + FOLD_MAX_OUTPUT,
};

/* Large, but most of it is touched only by long words and rare characters. */
typedef struct {
    word_folder folder;
    size_t size; /* of the folded text */
    _Alignas(KERNEL_BLOCK) uint32_t edges[2 * (SPLITTER_BATCH + KERNEL_BLOCK)];
    _Alignas(KERNEL_BLOCK) batchrun_value values[SPLITTER_BATCH + KERNEL_BLOCK];
    /* The folded text, between a block of spaces and room for another. */
    char padded[KERNEL_BLOCK + SPLITTER_CAPACITY + KERNEL_BLOCK];
} word_splitter;

/* For a zeroed splitter. The rule must outlive it. */
void splitter_init(word_splitter *splitter, const word_rule *rule, cpu_level level);
/* Takes valid, padded text whose end also ends a word. Emits some of the words so far. */
bool splitter_add(word_splitter *splitter, batchrun_context *context, batchrun_slice text);
/* Emits the rest. */
bool splitter_flush(word_splitter *splitter, batchrun_context *context);
/* Forgets the rest, as after a failure. */
void splitter_discard(word_splitter *splitter);
