/* Sends the records to a URL as JSON, a batch in each request, in order and at least once. */
#include "components/command/record_lines.h"
#include "components/writers/deliveries.h"
#include "modules/http/endpoint.h"
#include "modules/http/http.h"

typedef enum { AS_ARRAY, AS_LINES } body_format;

typedef struct {
    endpoint target;
    int format; /* a body_format */
    deliveries batches;
    buffer array;
} writer_state;

typedef struct {
    line_gatherer lines;
    delivery_progress progress;
} writer_worker;

static const batchrun_option options[] = {
    ENDPOINT_OPTIONS("POST if not set"),
    {"format", BATCHRUN_CHOICE, offsetof(writer_state, format), .fallback = "json",
     .choices = (const char *const[]){"json", "jsonl", NULL},
     .help = "Whether a batch is one JSON array, or JSON Lines"},
    DELIVERIES_OPTION(offsetof(writer_state, batches)),
    {"rate", BATCHRUN_NUMBER, offsetof(endpoint, rate), .tuning = true,
     .help = "The most requests in a second, such as 5 or 0.5; no limit if not set"},
    {0},
};

static bool check(batchrun_context *context)
{
    deliveries_check(context);
    context->host->need_memory(context, DELIVERY_BYTES, 0);
    return endpoint_check(context, "POST");
}

static bool open_batches(batchrun_context *context, batchrun_slice saved)
{
    writer_state *const self = context->state;
    return deliveries_open(context, &self->batches, saved);
}

static bool save(batchrun_context *context)
{
    const writer_state *const self = context->state;
    deliveries_save(context, &self->batches);
    return true;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    writer_worker *const worker = context->worker;
    return record_lines_add(context, &(record_lines){.format = LINE_FORMAT_JSON}, &worker->lines,
                            batch);
}

/* JSON escapes the line feeds inside a record, so each one left ends a record. */
static batchrun_slice as_array(buffer *array, batchrun_slice lines)
{
    array->size = 0;
    buffer_add(array, "[", 1);
    buffer_add(array, lines.data, lines.size);
    const char *const end = array->data + array->size;
    for (char *at = array->data; (at = memchr(at, '\n', (size_t)(end - at)));)
        *at = at + 1 == end ? ']' : ',';
    return buffer_slice(array);
}

static bool send_batch(batchrun_context *context, const delivery *batch)
{
    writer_state *const self = context->state;
    const bool array = self->format == AS_ARRAY;
    const batchrun_slice text = array ? as_array(&self->array, batch->lines) : batch->lines;
    const endpoint_message message = {
        .body = &(http_body){.data = text.data, .size = text.size},
        .type = array ? "application/json" : "application/x-ndjson",
        .key = batch->key,
    };
    for (batchrun_tries tries = {0}; !endpoint_try(context, &message);)
        if (!endpoint_again(context, &tries))
            return false;
    return true;
}

static bool write_chunk(batchrun_context *context)
{
    const writer_state *const self = context->state;
    writer_worker *const worker = context->worker;
    return deliveries_write(context, &self->batches, &worker->progress,
                            buffer_slice(&worker->lines.text), send_batch);
}

static bool settle(batchrun_context *context, bool kept)
{
    writer_state *const self = context->state;
    writer_worker *const worker = context->worker;
    deliveries_settle(&self->batches, &worker->progress, buffer_slice(&worker->lines.text), kept);
    record_lines_clear(&worker->lines);
    return true;
}

static bool finish(batchrun_context *context)
{
    writer_state *const self = context->state;
    return deliveries_finish(context, &self->batches, send_batch);
}

static void stop(batchrun_context *context)
{
    writer_worker *const worker = context->worker;
    record_lines_free(&worker->lines);
}

static void close_writer(batchrun_context *context)
{
    writer_state *const self = context->state;
    deliveries_close(&self->batches);
    buffer_free(&self->array);
    endpoint_close(context);
}

const batchrun_component http_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "http",
    .help = "Sends batches of records to a URL as JSON, in order and at least once",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(writer_state),
    .worker_size = sizeof(writer_worker),
    .check = check,
    .open = open_batches,
    .save = save,
    .process = process,
    .write = write_chunk,
    .settle = settle,
    .finish = finish,
    .stop = stop,
    .close = close_writer,
};
