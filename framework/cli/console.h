/* Standard output, for data, and standard error, for everything else. */
#pragma once

#include "base/buffer.h"
#include "base/json_text.h"
#include "spec/diagnostics.h"

/* If descriptor 0, 1 or 2 is closed, the next file opened would take its place and be written to.
 * This fills each with a descriptor that fails on use, just as the closed one would. */
bool console_secure_descriptors(error *err);

/* Writes a harmless line to standard error. */
void console_line(const char *format, ...) PRINTF_LIKE(1, 2);
/* Writes text to standard error as it is, with one call. */
void console_raw(const char *text);
/* "batchrun: message", and a line with the hint unless that is NULL or empty. */
void console_complain(const char *message, const char *hint);

/* Standard output. Start with zeros. After a failure it drops what it is given. */
typedef struct {
    buffer pending;
    size_t items; /* in the open JSON array */
    bool failed;
    error failure;
} output;

/* Adds a harmless line. */
void output_line(output *out, const char *format, ...) PRINTF_LIKE(2, 3);
void output_raw(output *out, const char *text);
/* These release the value. An array is any number of items, one a line, and then its end. */
void output_json(output *out, json_t *value);
void output_json_item(output *out, json_t *value);
void output_json_end(output *out);
/* Writes what is pending and releases the memory. Returns false, with `failure` set, if any write
 * has failed. */
bool output_close(output *out);
