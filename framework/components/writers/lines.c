/* Writes one field of each record as a line. */
#include "components/components.h"
#include "components/records/fields.h"
#include "components/records/value.h"
#include "components/writers/file_writer.h"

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

static bool refuse_fields(batchrun_context *context, size_t count)
{
    return context->host->fail(
        context, BATCHRUN_BAD_OPTION,
        "name one with `field`, or write them all with a csv or jsonl writer",
        "a line holds one field, but the records have %zu", count);
}

static bool check(batchrun_context *context)
{
    static const file_format bare = {0};
    const lines_state *const self = context->state;
    if (!file_writer_check(context, &bare))
        return false;
    if (self->field)
        return fields_check_name(context, self->field);
    size_t visible = 0;
    for (size_t i = 0; i < context->schema->count; i++)
        visible += !context->schema->columns[i].hidden;
    return visible <= 1 || refuse_fields(context, visible);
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
    if (self->field) {
        batchrun_value *const *const picked =
            fields_pick(context, &worker->picker, batch, (batchrun_list){&self->field, 1}, false);
        if (picked)
            encode(&self->file, &worker->out, picked[0], batch->count);
        return true;
    }
    const size_t visible = fields_count_visible(batch);
    if (visible != 1)
        return !batch->count || refuse_fields(context, visible);
    const batchrun_field *only = batch->fields;
    while (only->hidden)
        only++;
    encode(&self->file, &worker->out, only->values, batch->count);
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
