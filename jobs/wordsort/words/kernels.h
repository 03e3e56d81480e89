/* The loops that touch every byte or every word, once for each kind of processor. */
#pragma once

#include "base/cpu.h"
#include "wordsort/words/rule.h"

enum {
    KERNEL_BLOCK = 64, /* bytes; any output may be overrun by this many items */
    KERNEL_MARGIN = 2, /* spaces that find_edges needs before its text */
};

/* A search for the words in folded text. */
typedef struct {
    const char *text; /* with KERNEL_MARGIN spaces before it and KERNEL_BLOCK after */
    size_t size;      /* the last byte is a space */
    size_t done;
    bool joins;
    uint32_t *edges; /* offsets: the start of a word, its end, the next start and so on */
    size_t count;
} edge_search;

typedef struct {
    /* Copies padded text to `out`, folding the ASCII characters. Lists the offsets at which the
     * others start, and returns their number. */
    size_t (*fold_ascii)(const word_rule *rule, batchrun_slice text, char *out, uint32_t *others);
    /* Adds edges until the text ends or there are at least `enough`. */
    void (*find_edges)(edge_search *search, size_t enough);
    /* Makes a text value of each of `count` pairs of edges. */
    void (*make_values)(const char *text, const uint32_t *edges, size_t count,
                        batchrun_value *values);
} word_kernels;

extern const word_kernels word_kernels_portable, word_kernels_vector, word_kernels_avx512;
