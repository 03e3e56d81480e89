/* Sends the records to a URL as JSON, a batch in each request, in order and at least once. */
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

static delivery_blame blame_of(long status)
{
    if (status == 400 || status == 409 || status == 413 || status == 422)
        return BLAMES_A_RECORD;
    return status == 500 ? MAY_BLAME_A_RECORD : BLAMES_NO_RECORD;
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
            return deliveries_take_back(context, blame_of(self->target.client.reply.status),
                                        self->target.failure.message);
    return true;
}

static bool check(batchrun_context *context)
{
    writer_state *const self = context->state;
    self->batches.spelling.format = LINE_FORMAT_JSON;
    self->batches.send = send_batch;
    deliveries_check(context, &self->batches);
    context->host->need_memory(context, DELIVERY_BYTES, 0);
    return endpoint_check(context, "POST");
}

static void close_writer(batchrun_context *context)
{
    writer_state *const self = context->state;
    deliveries_close(context);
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
    .check = check,
    DELIVERIES_FUNCTIONS,
    .close = close_writer,
};
