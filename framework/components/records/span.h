/* Records that lie one after another, as in a batch's span.
 *
 * Each is followed by the delimiter, except perhaps the last. Delimiters are those that a scan from
 * the first record finds, which matters if one can overlap itself, as || can. Every text here
 * starts at a record and has padding. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"

typedef struct {
    batchrun_slice delimiter;
    bool lines; /* a carriage return before the delimiter belongs to it */
    cpu_level level;
} span_format;

/* Lines of text, for any function but `span_count`, which it would slow. */
extern const span_format span_lines;
/* For check. `delimiter` is as in a schema, so empty for lines of text. */
span_format span_format_for(batchrun_slice delimiter);

/* Takes the first record, and its delimiter, off a text that is not empty. */
batchrun_slice span_next(const span_format *format, batchrun_slice *text);
/* The length of the records whose delimiters lie wholly in `text`. */
size_t span_whole(const span_format *format, batchrun_slice text);
/* As a reader's frame. */
size_t span_frame(const span_format *format, batchrun_slice text, size_t *limit);
size_t span_count(const span_format *format, batchrun_slice text);

/* Whether each record is followed by exactly the delimiter. */
bool span_is_plain(const span_format *format, batchrun_slice text);
/* Adds the records to `out`, each followed by exactly the delimiter. */
void span_copy(const span_format *format, batchrun_slice text, buffer *out);
/* Gives the records to `take`, in batches with one field of this name. */
bool span_split(batchrun_context *context, const span_format *format, batchrun_slice text,
                const char *name, bool (*take)(batchrun_context *, batchrun_batch *));
