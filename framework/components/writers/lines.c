/* Writes one field of each record as a line. */
#include "base/buffer.h"
#include "components/components.h"

typedef struct {
    const char *path;
    batchrun_file *file;
} lines_state;

static const batchrun_option options[] = {
    {"path", BATCHRUN_PATH, offsetof(lines_state, path), .required = true,
     .help = "The file, or - for standard output"},
    {0},
};

static bool open_output(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    lines_state *const self = context->state;
    self->file = context->host->output(context, self->path);
    return self->file;
}

static bool encode(batchrun_context *context, batchrun_batch *batch)
{
    buffer *const out = context->worker;
    for (size_t i = 0; i < batch->count; i++) {
        const batchrun_value *const value = &batch->fields[0].values[i];
        buffer_add(out, value->text, value->size);
        buffer_add(out, "\n", 1);
    }
    return true;
}

static bool write_encoded(batchrun_context *context)
{
    const lines_state *const self = context->state;
    buffer *const out = context->worker;
    const size_t size = out->size;
    out->size = 0;
    return context->host->append(context, self->file, out->data, size);
}

static void stop(batchrun_context *context)
{
    buffer_free(context->worker);
}

const batchrun_component lines_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "lines",
    .help = "Writes one field of each record as a line",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(lines_state),
    .worker_size = sizeof(buffer),
    .open = open_output,
    .stop = stop,
    .process = encode,
    .write = write_encoded,
};
