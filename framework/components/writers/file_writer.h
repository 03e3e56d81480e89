/* What every writer of text files has in common: the path, what stands before, between
 * and after the records, and rolling over to a new file. A format adds only how a record is
 * spelled.
 *
 * Its state starts with a file_writer and its worker with a file_worker, and it uses the functions
 * below as its own, or calls them from its own. */
#pragma once

#include "base/pack.h"
#include "components/records/fields.h"

typedef struct {
    /* Add what starts or ends each file. Either may be NULL. The head is asked for just before the
     * file's first record, or in finish if it has none. */
    void (*head)(batchrun_context *, buffer *out);
    void (*foot)(batchrun_context *, buffer *out, uint64_t records);
    /* Each record is encoded with this many bytes in front, such as a comma, that the first record
     * of a file does without. */
    size_t separator_size;
} file_format;

typedef struct {
    const char *path;
    int64_t roll;
    const file_format *format;
    struct file_progress *progress;
} file_writer;

typedef struct {
    buffer text;      /* the chunk's records, encoded */
    uint64_t records; /* how many */
    buffer ends;      /* where each ends, if the writer rolls over */
    /* If not empty, stands for `text`: bytes that last until the chunk is settled. */
    batchrun_slice borrowed;
    field_picker picker; /* for a format that takes fields by name */
} file_worker;

/* clang-format off */
#define FILE_WRITER_OPTIONS                                                                        \
    {"path", BATCHRUN_PATH, offsetof(file_writer, path), .required = true,                         \
     .help = "The file, or - for standard output"},                                                \
    {"roll", BATCHRUN_INT, offsetof(file_writer, roll), .least = 1,                                \
     .help = "Start a new file after this many records, numbering them at {n} in the path or "     \
             "else before its extension"}
/* clang-format on */

/* The caller has just added one record to `out->text`. */
static inline void file_worker_end_record(const file_writer *writer, file_worker *out)
{
    out->records++;
    if (writer->roll)
        buffer_add(&out->ends, &out->text.size, sizeof out->text.size);
}

bool file_writer_check(batchrun_context *context, const file_format *format);
bool file_writer_open(batchrun_context *context, batchrun_slice saved);
bool file_writer_save(batchrun_context *context);
/* The same two, for a format that saves something of its own first. `saved` may be empty. */
bool file_writer_open_after(batchrun_context *context, unpacker *saved);
/* Frees `own`. */
bool file_writer_save_after(batchrun_context *context, buffer *own);
bool file_writer_write(batchrun_context *context);
bool file_writer_settle(batchrun_context *context, bool kept);
bool file_writer_finish(batchrun_context *context);
void file_writer_stop(batchrun_context *context);
void file_writer_close(batchrun_context *context);
