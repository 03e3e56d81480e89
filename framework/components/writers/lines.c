/* Writes one field of each record as a line. */
#include "components/components.h"
#include "components/records/sole_field.h"
#include "components/records/value.h"
#include "components/writers/file_writer.h"

#define FIELD_HINT "name one with `field`, or write them all with a csv or jsonl writer"

typedef struct {
    file_writer file;
    const char *field;
} lines_state;

typedef struct {
    file_worker out;
    field_picker picker;
} lines_worker;

static const batchrun_option options[] = {
    FILE_WRITER_OPTIONS,
    {"field", BATCHRUN_TEXT, offsetof(lines_state, field),
     .help = "The field to write, if the records have several"},
    {0},
};

static bool check(batchrun_context *context)
{
    static const file_format bare = {0};
    const lines_state *const self = context->state;
    return file_writer_check(context, &bare) && sole_field_check(context, self->field, FIELD_HINT);
}

static bool open_output(batchrun_context *context, batchrun_slice saved)
{
    return file_writer_open(context, &(unpacker){.rest = saved});
}

static bool save(batchrun_context *context)
{
    buffer state = {0};
    file_writer_save(context, &state);
    context->host->save(context, state.data, state.size);
    buffer_free(&state);
    return true;
}

static void encode(const file_writer *file, file_worker *out, const batchrun_value *values,
                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        value_spelling room;
        const batchrun_slice text = value_text(&values[i], &room);
        char *const to = buffer_reserve(&out->text, text.size + 1);
        memcpy(to, text.data, text.size);
        to[text.size] = '\n';
        out->text.size += text.size + 1;
        file_worker_end_record(file, out);
    }
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const lines_state *const self = context->state;
    lines_worker *const worker = context->worker;
    const batchrun_value *values = NULL;
    if (!sole_field_pick(context, &worker->picker, batch, &self->field, FIELD_HINT, &values))
        return false;
    if (values)
        encode(&self->file, &worker->out, values, batch->count);
    return true;
}

static void stop(batchrun_context *context)
{
    lines_worker *const worker = context->worker;
    fields_free_picker(&worker->picker);
    file_writer_stop(context);
}

const batchrun_component lines_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "lines",
    .help = "Writes one field of each record as a line",
    .version = 2,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(lines_state),
    .worker_size = sizeof(lines_worker),
    .check = check,
    .open = open_output,
    .save = save,
    .finish = file_writer_finish,
    .stop = stop,
    .close = file_writer_close,
    .process = process,
    .write = file_writer_write,
    .settle = file_writer_settle,
};
