/* Which lines make a record. Framing and parsing both ask here, so they cannot disagree. */
#pragma once

#include "base/slice.h"
#include "components/readers/fixed/plan.h"

#include <string.h>

typedef struct {
    const char *at, *end;
    bool whole; /* no record goes on after `end` */
} fixed_cursor;

typedef struct {
    batchrun_slice text; /* without its last line end */
    enum { FIXED_SOUND, FIXED_LACKS_FIRST, FIXED_LACKS_LAST } flaw;
} fixed_record;

/* A NULL prefix starts nothing. */
static inline bool fixed_starts_with(batchrun_slice line, const char *prefix)
{
    return prefix && slice_starts_with(line, prefix);
}

/* Spaces and tabs only. */
bool fixed_is_blank(batchrun_slice text);
/* The next line that is neither blank nor a comment, without its end. */
bool fixed_next_line(const fixed_plan *plan, fixed_cursor *lines, batchrun_slice *line);
/* If there is none, the cursor stays before the lines that may yet become one. */
bool fixed_next_record(const fixed_plan *plan, fixed_cursor *lines, fixed_record *record);

#define FIXED_RETURN_REASON "the line has a carriage return inside it"
#define FIXED_RETURN_HINT "save the file with LF or CRLF line ends"

/* In a line without its end, one may hide any number of records. */
static inline bool fixed_has_return(batchrun_slice text)
{
    return text.size && memchr(text.data, '\r', text.size);
}
