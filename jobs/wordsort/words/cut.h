/* Places where text can be split with no effect on its words. There is one after every word, unless
 * what ends the word is a combining mark that the user listed as a separator. */
#pragma once

#include "wordsort/words/rule.h"

/* Whether a place is a cut shows within this many bytes after it. */
enum { CUT_LOOKAHEAD = 4 * (WORD_MAX_MARKS + 2) };

typedef struct {
    const word_rule *rule;
    batchrun_slice text; /* may be invalid */
    bool continues;      /* more may follow, and the text may end inside a character */
} cut_search;

/* The last cut at an offset from 1 to `most`, which is below the text's size; 0 if there is none.
 */
size_t cut_last(const cut_search *search, size_t most);
/* The first cut at an offset from `least` to below `limit`; `limit` if there is none. `limit` is at
 * most the text's size. */
size_t cut_first(const cut_search *search, size_t least, size_t limit);
