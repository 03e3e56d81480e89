/* The text of a job file, and the way between its bytes and libyaml's lines and columns. */
#pragma once

#include "spec/diagnostics.h"

#include <batchrun/plugin.h>

#define SOURCE_MAX_SIZE ((size_t)4 << 20)

/* Reads a file or a pipe, and gives its text without a byte order mark, converted to UTF-8 if it
 * was UTF-16. The text holds no NUL and is followed by one. `shown` names it in diagnostics. */
bool source_read(arena *pool, const char *path, const char *shown, const char **text,
                 diagnostics *found);

/* A position in a text. Moving it forward costs only the distance moved. */
typedef struct {
    const char *text;
    const char *at;
    source_place place;
} source_cursor;

source_cursor source_start(const char *text, const char *shown);
/* Returns the character at this line and column, or else the next that exists. */
const char *source_seek(source_cursor *cursor, source_place place);
source_place source_place_of(source_cursor *cursor, size_t offset);
