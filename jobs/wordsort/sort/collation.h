/* Keys for dictionary order: without regard to case and accents, ties by code point. */
#pragma once

#include "wordsort/sort/key.h"

#include <batchrun/plugin.h>

/* Words whose folded forms agree in this many bytes count as a tie. */
#define MAX_FOLDED (64 * KIB)
#define MAX_KEY (MAX_FOLDED + 1 + MAX_WORD)

typedef struct {
    int32_t code_point;
    uint8_t size;
    char bytes[27];
} folded_character;

/* One thread's working memory. Starts zeroed. */
typedef struct {
    folded_character recent[2048];
    char key[MAX_FOLDED + BATCHRUN_PADDING];
} collator;

/* The key of a word is the returned bytes, which last until the next call, and then the word
 * itself if `*word_follows`. */
batchrun_slice collation_key(collator *self, batchrun_slice word, bool *word_follows);
/* Turns a key back into its word, in place, and returns the word's size. */
size_t collation_word(char *key, size_t size);
