/* Records as the lines that a program reads: one field as it is, or all as a JSON object. */
#pragma once

#include "components/json/encoder.h"

typedef enum { LINE_FORMAT_AUTO, LINE_FORMAT_PLAIN, LINE_FORMAT_JSON } line_format;

/* Part of a component's state. */
typedef struct {
    int format;        /* a line_format; after check, not the automatic one */
    const char *field; /* after check, also set if the schema has just one */
} record_lines;

/* Part of a worker. Start with zeros. */
typedef struct {
    buffer text; /* one line for each record */
    uint64_t count;
    json_encoder encoder;
    field_picker picker;
} line_gatherer;

extern const char *const line_format_names[];

/* clang-format off */
#define RECORD_LINES_OPTIONS(at)                                                                   \
    {"format", BATCHRUN_CHOICE, (at) + offsetof(record_lines, format), .fallback = "auto",         \
     .choices = line_format_names,                                                                 \
     .help = "How records are sent; auto is lines if they have one field, and otherwise jsonl"},   \
    {"field", BATCHRUN_TEXT, (at) + offsetof(record_lines, field),                                 \
     .help = "Send only this field, as lines"}
/* clang-format on */

bool record_lines_check(batchrun_context *context, record_lines *self);
/* Adds a batch's records, and rejects those that would not be one line. */
bool record_lines_add(batchrun_context *context, const record_lines *self, line_gatherer *lines,
                      batchrun_batch *batch);
void record_lines_clear(line_gatherer *lines);
void record_lines_free(line_gatherer *lines);
