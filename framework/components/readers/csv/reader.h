/* The parts of the csv reader, and the state that they share. */
#pragma once

#include "components/readers/csv/kernels.h"
#include "components/readers/text_input.h"
#include "components/records/columns.h"

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    const char *prefix, *pattern; /* the options */
} csv_trailer;

/* The file that is being read. */
typedef struct {
    csv_dialect dialect;
    size_t width;             /* fields in each line; those past the columns must be empty */
    batchrun_column *columns; /* of type ANY if not declared */
    size_t column_count;
    arena pool; /* owns the columns */
    /* Only with a trailer: how far frame has come, and the records before that. */
    uint64_t framed_bytes, framed_records;
} csv_file;

typedef struct {
    text_input input;
    column_options spelling;
    const char *delimiter, *quote, *comment;
    bool header;
    int64_t skip_lines;
    csv_trailer trailer;

    const csv_kernels *kernels;
    const column_rules *rules;
    batchrun_schema declared;
    csv_dialect dialect; /* as far as the options say: the delimiter may be zero */
    csv_file file;
    buffer packed_file, packed_progress;
} csv_state;

/* Room that parse uses again for each chunk. */
typedef struct {
    buffer field_ends, line_ends, knotty_fields, fields, values, origins, fates, unquoted;
} csv_worker;

/* head.c: as a component's begin. Fills in the reader's file, which is zeroed. */
bool csv_read_head(batchrun_context *context, const batchrun_chunk *start, size_t *size);

/* names.c: give the file its columns, from a header line or for `count` fields without one. */
bool csv_name_from_header(batchrun_context *context, batchrun_slice line);
void csv_name_by_position(csv_state *self, size_t count);

/* parse.c: emits the records of valid UTF-8 that starts at a record; for no text, an empty batch.
 */
bool csv_parse(batchrun_context *context, batchrun_slice text);
void csv_free_worker(csv_worker *worker);

/* faults.c: each reports a record, given without its line end, that is not as the file's others.
 * The first rejects it, or fails if skipping it could hide other records. */
bool csv_report_bad_record(batchrun_context *context, batchrun_slice record);
bool csv_fail_unclosed(batchrun_context *context, const char *record);
/* Says that what the reader saved makes no sense. */
bool csv_fail_checkpoint(batchrun_context *context);

/* trailer.c */
bool csv_trailer_check(batchrun_context *context, const csv_trailer *trailer);
/* For a file's last chunk: checks its trailer, and shortens `*text` to what comes before. */
bool csv_trailer_take(batchrun_context *context, const batchrun_chunk *chunk, batchrun_slice *text);

static inline bool csv_has_trailer(const csv_state *self)
{
    return self->trailer.prefix || self->trailer.pattern;
}

/* Takes the first line off `*rest` and gives it without its end. If it has no end, the result is
 * false and the line is all that was left. */
static inline bool csv_take_line(const csv_state *self, const csv_dialect *dialect,
                                 batchrun_slice *rest, batchrun_slice *line)
{
    const size_t whole = self->kernels->first_line(dialect, *rest);
    const size_t size = whole ? whole : rest->size;
    *line = csv_without_returns((batchrun_slice){rest->data, whole ? whole - 1 : size});
    *rest = (batchrun_slice){rest->data + size, rest->size - size};
    return whole;
}
