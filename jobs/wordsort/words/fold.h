/* Turns text into folded text (see rule.h), quickly. */
#pragma once

#include "wordsort/words/kernels.h"

enum {
    FOLD_WINDOW = 6 * 1024, /* the bytes folded at once: about a thousand words of English */
    /* NFC makes text at most three times as long; stores of a fixed size overrun a little. */
    FOLD_MAX_OUTPUT = 3 * FOLD_WINDOW + KERNEL_BLOCK,
    FOLD_SEGMENT_BITS = 12,
};

/* A short segment and its folded form. */
typedef struct {
    uint64_t key[2];
    char folded[15];
    uint8_t size;
} known_segment;

/* One worker's memory for folding. Set the first two members and zero the rest. */
typedef struct {
    const word_rule *rule;
    const word_kernels *kernels;
    bool met_sigma; /* set when the output gets a capital sigma that is yet to be lowercased */
    _Alignas(KERNEL_BLOCK) char draft[FOLD_WINDOW + KERNEL_BLOCK];
    uint32_t others[FOLD_WINDOW / 2 + KERNEL_BLOCK];
    uint32_t characters[0x10000];
    known_segment segments[1 << FOLD_SEGMENT_BITS];
} word_folder;

/* Folds up to FOLD_WINDOW bytes from the start of valid, padded text, and moves `text` past them.
 * Returns the end of what it wrote to `out`, which has room for FOLD_MAX_OUTPUT bytes. Returns NULL
 * at more than WORD_MAX_MARKS attached characters in a row, with `text` moved to the first. */
char *fold_window(word_folder *folder, batchrun_slice *text, char *out);
