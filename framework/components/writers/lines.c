/* Writes one field of each record as a line. */
#include "components/components.h"
#include "components/records/sole_field.h"
#include "components/records/span.h"
#include "components/records/value.h"
#include "components/writers/file_writer.h"

#define FIELD_HINT "name one with `field`, or write them all with a csv or jsonl writer"

typedef struct {
    file_writer file;
    const char *field;
    span_format format;
} lines_state;

static const batchrun_option options[] = {
    FILE_WRITER_OPTIONS,
    {"field", BATCHRUN_TEXT, offsetof(lines_state, field),
     .help = "The field to write, if the records have several"},
    {0},
};

static bool check(batchrun_context *context)
{
    static const file_format bare = {0};
    lines_state *const self = context->state;
    self->format = span_format_for(context->schema->delimiter);
    return file_writer_check(context, &bare) && sole_field_check(context, self->field, FIELD_HINT);
}

static void encode(const lines_state *self, file_worker *out, const batchrun_value *values,
                   size_t count)
{
    const batchrun_slice end = self->format.delimiter;
    for (size_t i = 0; i < count; i++) {
        value_spelling room;
        const batchrun_slice text = value_text(&values[i], &room);
        char *const to = buffer_reserve(&out->text, text.size + end.size);
        memcpy(to, text.data, text.size);
        for (size_t j = 0; j < end.size; j++)
            to[text.size + j] = end.data[j];
        out->text.size += text.size + end.size;
        file_worker_end_record(&self->file, out);
    }
}

static bool encode_sole_field(batchrun_context *context, batchrun_batch *batch)
{
    file_worker *const worker = context->worker;
    encode(context->state, worker, batch->fields[0].values, batch->count);
    return true;
}

/* A chunk that comes as one span is written from where it lies. */
static bool add_span(batchrun_context *context, const batchrun_batch *batch)
{
    const lines_state *const self = context->state;
    file_worker *const out = context->worker;
    if (self->file.roll)
        return span_split(context, &self->format, batch->span, "", encode_sole_field);
    if (!out->records && span_is_plain(&self->format, batch->span))
        out->borrowed = batch->span;
    else
        span_copy(&self->format, batch->span, &out->text);
    out->records += batch->count;
    return true;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const lines_state *const self = context->state;
    file_worker *const worker = context->worker;
    buffer_add(&worker->text, worker->borrowed.data, worker->borrowed.size);
    worker->borrowed.size = 0;
    if (batch->span.size)
        return add_span(context, batch);
    const batchrun_value *values = NULL;
    if (!sole_field_pick(context, &worker->picker, batch, &self->field, FIELD_HINT, &values))
        return false;
    if (values)
        encode(self, worker, values, batch->count);
    return true;
}

const batchrun_component lines_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "lines",
    .help = "Writes one field of each record as a line",
    .version = 2,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_TAKES_SPANS | BATCHRUN_TAKES_BYTES,
    .options = options,
    .state_size = sizeof(lines_state),
    .worker_size = sizeof(file_worker),
    .check = check,
    .open = file_writer_open,
    .save = file_writer_save,
    .finish = file_writer_finish,
    .stop = file_writer_stop,
    .close = file_writer_close,
    .process = process,
    .write = file_writer_write,
    .settle = file_writer_settle,
};
