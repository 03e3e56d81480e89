/* Hands the records to a program, a batch for each run of it, in order and at least once. */
#include "components/command/program.h"
#include "components/command/record_lines.h"
#include "components/components.h"
#include "components/writers/deliveries.h"

typedef struct {
    program command;
    record_lines sent;
    deliveries batches;
} writer_state;

typedef struct {
    line_gatherer lines;
    delivery_progress progress;
} writer_worker;

static const batchrun_option options[] = {
    PROGRAM_OPTIONS,
    RECORD_LINES_OPTIONS(offsetof(writer_state, sent)),
    DELIVERIES_OPTION(offsetof(writer_state, batches)),
    {0},
};

static bool check(batchrun_context *context)
{
    writer_state *const self = context->state;
    deliveries_check(context);
    return program_check(context, &self->command) && record_lines_check(context, &self->sent);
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
    const writer_state *const self = context->state;
    writer_worker *const worker = context->worker;
    return record_lines_add(context, &self->sent, &worker->lines, batch);
}

static bool send_batch(batchrun_context *context, const delivery *batch)
{
    const writer_state *const self = context->state;
    const char *const name = "BATCHRUN_IDEMPOTENCY_KEY";
    const char *const key = batch->key;
    const batchrun_program call = {.environment = {&name, &key, 1}, .input = batch->lines};
    batchrun_program_end end;
    return program_run(context, &self->command, call, &end) &&
           program_judge(context, &self->command, &end);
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

static void close_batches(batchrun_context *context)
{
    writer_state *const self = context->state;
    deliveries_close(&self->batches);
}

const batchrun_component command_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "command",
    .help = "Hands batches of records to a program, in order and at least once",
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
    .close = close_batches,
};
