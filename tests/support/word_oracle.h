/* What `wordsort` should write, worked out the slow way: a regular expression and qsort. */
#pragma once

#include "support/test.h"

/* Zeros are the job's defaults. */
typedef struct {
    const char *separators; /* NULL for the word rule */
    bool keep_case, dictionary, counts;
} word_settings;

/* `text` is valid UTF-8 without a byte order mark. */
batchrun_slice word_oracle(batchrun_slice text, word_settings settings);
