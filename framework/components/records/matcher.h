/* A PCRE2 pattern over UTF-8, with limits on the work and memory of each search. */
#pragma once

#include "base/error.h"

#include <batchrun/plugin.h>

/* The most that a search holds. */
#define MATCHER_MEMORY ((size_t)2 << 20)

/* For one thread. A zeroed one may be freed. */
typedef struct {
    struct pcre2_real_code_8 *code;
    struct pcre2_real_match_data_8 *found;
    struct pcre2_real_match_context_8 *limits;
    struct pcre2_real_jit_stack_8 *stack; /* NULL where there is no JIT */
    bool doubts_text;
} matcher;

typedef enum { MATCHER_ABSENT, MATCHER_FOUND, MATCHER_GAVE_UP } matcher_verdict;

enum {
    MATCHER_IGNORE_CASE = 1U << 0,
    MATCHER_BYTES = 1U << 1,      /* pattern and text are bytes, not UTF-8 */
    MATCHER_DOUBTS_TEXT = 1U << 2 /* a text may be invalid, and the search then gives up */
};

/* The error says what is wrong with the pattern, and after its last comma, where. */
bool matcher_compile(matcher *self, batchrun_slice pattern, unsigned options, error *err);
/* `text` is valid UTF-8, unless an option said otherwise. */
matcher_verdict matcher_search(const matcher *self, batchrun_slice text);
/* Where in its text the last search found the pattern. */
size_t matcher_place(const matcher *self);
bool matcher_has_group(const matcher *self);
/* For a pattern that has a group: searches, and gives what the first one took; empty if nothing. */
batchrun_slice matcher_first_group(const matcher *self, batchrun_slice text);
void matcher_free(matcher *self);
