/* How one CSV file is punctuated, and the plain, unhurried way to take a record apart. */
#pragma once

#include "base/slice.h"

#include <batchrun/plugin.h>

#define CSV_MOST_FIELDS ((size_t)16384)
/* Those that a header line can settle, the likeliest first. */
#define CSV_USUAL_DELIMITERS ",;\t|"
/* A line of this and one more character names the delimiter. */
#define CSV_DELIMITER_LINE "sep="

typedef struct {
    char delimiter;
    char quote;
    bool quoting;           /* without it, `quote` is ordinary text */
    char line_end;          /* a line feed always ends a line; so does this */
    batchrun_slice comment; /* what starts a comment line; may be empty */
    bool spaced;            /* one space after a delimiter belongs to it */
} csv_dialect;

typedef struct {
    batchrun_slice text; /* without its outer quotes; inner ones are still doubled */
    bool quoted;
    bool damaged; /* its quote does not close, or more than spaces follow; `text` is all of it */
} csv_field;

/* For check: the byte that a `delimiter` option means. */
bool csv_check_delimiter(batchrun_context *context, const char *option, char *delimiter);

/* The line without the carriage returns at its end. */
static inline batchrun_slice csv_without_returns(batchrun_slice line)
{
    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

/* A line of only these bytes is no record. 0x1A is what DOS put at the end of a file. */
static inline bool csv_is_filler(char delimiter, char byte)
{
    return byte == delimiter || byte == ' ' || byte == '\t' || byte == '\r' || byte == 0x1A;
}

bool csv_is_blank(char delimiter, batchrun_slice line);
bool csv_is_comment(const csv_dialect *dialect, batchrun_slice line);
/* Whether a line is neither of these. */
bool csv_is_record(const csv_dialect *dialect, batchrun_slice line);

/* Takes the first field off `*rest`, which is a record without its line end. After the last one
 * `rest->data` is NULL. */
csv_field csv_take_field(const csv_dialect *dialect, batchrun_slice *rest);
/* Copies a field that is not damaged, making doubled quotes single. Returns the end. */
char *csv_copy_field(const csv_dialect *dialect, csv_field field, char *to);
