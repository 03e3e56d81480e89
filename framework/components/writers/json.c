/* Writes records as JSON objects: one a line, alone or as the elements of an array. */
#include "components/components.h"
#include "components/failure.h"
#include "components/json/encoder.h"
#include "components/writers/file_writer.h"

typedef struct {
    file_writer file;
    batchrun_list fields;
} json_state;

typedef struct {
    file_worker file;
    json_encoder encoder;
} json_worker;

static const batchrun_option options[] = {
    FILE_WRITER_OPTIONS,
    {"fields", BATCHRUN_TEXTS, offsetof(json_state, fields),
     .help = "The fields to write, in order; each record's own if not set"},
    {0},
};

static void open_array(batchrun_context *context, buffer *out)
{
    (void)context;
    buffer_add(out, "[", 1);
}

static void close_array(batchrun_context *context, buffer *out, uint64_t records)
{
    (void)context;
    if (records)
        buffer_add(out, "\n", 1);
    buffer_add(out, "]\n", 2);
}

static const file_format lines_format = {0};
static const file_format array_format = {open_array, close_array, .separator_size = 1};

static bool check(batchrun_context *context, const file_format *format)
{
    const json_state *const self = context->state;
    return file_writer_check(context, format) && json_encoder_check(context, self->fields);
}

static bool check_lines(batchrun_context *context)
{
    return check(context, &lines_format);
}

static bool check_array(batchrun_context *context)
{
    return check(context, &array_format);
}

static bool encode(batchrun_context *context, batchrun_batch *batch)
{
    const json_state *const self = context->state;
    json_worker *const worker = context->worker;
    buffer *const out = &worker->file.text;
    const bool array = self->file.format == &array_format;
    if (!json_encoder_prepare(&worker->encoder, context, batch, self->fields))
        return true;
    for (size_t i = 0; i < batch->count; i++) {
        if (!component_may_add(context, out))
            return false;
        if (array)
            buffer_add(out, ",\n", 2);
        json_encode_record(&worker->encoder, i, out);
        if (!array)
            buffer_add(out, "\n", 1);
        file_worker_end_record(&self->file, &worker->file);
    }
    return true;
}

static void stop(batchrun_context *context)
{
    json_worker *const worker = context->worker;
    json_encoder_free(&worker->encoder);
    file_writer_stop(context);
}

#define JSON_WRITER                                                                                \
    .size = sizeof(batchrun_component), .kind = BATCHRUN_WRITER, .version = 1,                     \
    .flags = BATCHRUN_THREAD_SAFE, .options = options, .state_size = sizeof(json_state),           \
    .worker_size = sizeof(json_worker), .open = file_writer_open, .save = file_writer_save,        \
    .process = encode, .write = file_writer_write, .settle = file_writer_settle,                   \
    .finish = file_writer_finish, .stop = stop, .close = file_writer_close

const batchrun_component jsonl_writer = {
    JSON_WRITER,
    .type = "jsonl",
    .help = "Writes each record as a JSON object on a line of its own",
    .check = check_lines,
};

const batchrun_component json_writer = {
    JSON_WRITER,
    .type = "json",
    .help = "Writes the records as one JSON array, with an object on each line",
    .check = check_array,
};
