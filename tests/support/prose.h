/* Seeded text for tests: lines of made-up words with punctuation between them. */
#pragma once

#include "support/test.h"

typedef struct {
    uint64_t seed;
    size_t size;       /* in bytes; the last line may go past it */
    size_t vocabulary; /* words to draw from; with 0 nearly every word is new */
    bool unicode;      /* several scripts, combining marks, joiners and odd spaces; else ASCII */
    bool one_line;     /* no line feed at all; otherwise each line ends with one */
} prose_shape;

/* Valid UTF-8, followed by a NUL and padding. */
batchrun_slice prose_make(prose_shape shape);
/* Writes it to a file too. */
batchrun_slice prose_write(const char *path, prose_shape shape);
