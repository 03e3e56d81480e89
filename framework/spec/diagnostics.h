/* The mistakes found in a job file or on a command line. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *file; /* NULL for the command line */
    unsigned line;    /* from 1; 0 for the file as a whole */
    unsigned column;  /* from 1 */
} source_place;

bool source_place_before(source_place a, source_place b);

typedef struct diagnostic {
    struct diagnostic *next;
    source_place place;
    const char *message;
    const char *hint; /* or NULL */
} diagnostic;

/* Start with {.pool = ...}. */
typedef struct {
    arena *pool;
    diagnostic *first;
    size_t count; /* of calls to diagnostics_add, with those that were not kept */
} diagnostics;

/* Copies the texts, and returns false. `hint` may be NULL. A repeat of an earlier diagnostic is not
 * kept, nor is any after the hundredth call. */
bool diagnostics_add(diagnostics *found, source_place place, const char *hint, const char *format,
                     ...) PRINTF_LIKE(4, 5);
/* Whether no more will be kept, so that a costly hint need not be worked out. */
bool diagnostics_full(const diagnostics *found);
/* Puts them in the order of their places. */
void diagnostics_sort(diagnostics *found);
/* `text` in quotes, cut short and with control characters escaped, for a message. */
const char *diagnostic_quote(arena *pool, const char *text);
/* "file:line:column: message", with as much of the place as there is. */
const char *diagnostic_text(arena *pool, const diagnostic *item);
