/* Runs a program for each item of a queue. A run that fails rejects its record, so the item waits
 * in the queue and the worker goes on. */
#include "base/memory.h"
#include "components/command/program.h"
#include "components/command/record_lines.h"
#include "components/components.h"
#include "components/records/sole_field.h"
#include "components/records/value.h"

#define LONGEST_RESULT MIB

typedef struct {
    program command;
    record_lines sent;
    batchrun_list permanent;
    program on_result;
    bool is_permanent[PROGRAM_EXIT_CODES];
} handler_state;

typedef struct {
    field_picker own_fields, sole_field;
    json_encoder encoder;
    buffer input, result;
    bool result_too_long;
    arena pool; /* for one record */
} handler_worker;

static const char *const own_fields[] = {"_key", "_attempt"};
static const char *const variables[] = {"BATCHRUN_KEY", "BATCHRUN_ATTEMPT"};

static const batchrun_option program_options[] = {PROGRAM_OPTIONS, {0}};

static const batchrun_option options[] = {
    PROGRAM_OPTIONS,
    {"permanent", BATCHRUN_TEXTS, offsetof(handler_state, permanent), .tuning = true,
     .help = "Exit codes that mean: do not retry"},
    RECORD_LINES_OPTIONS(offsetof(handler_state, sent)),
    {"on_result", BATCHRUN_GROUP, offsetof(handler_state, on_result), .members = program_options,
     .help = "A command that gets the standard output of each run that succeeds"},
    {0},
};

static bool check(batchrun_context *context)
{
    handler_state *const self = context->state;
    for (size_t i = 0; i < COUNT_OF(own_fields); i++)
        if (!fields_find_column(context->schema, own_fields[i]))
            return context->host->fail(
                context, BATCHRUN_BAD_OPTION,
                "use it after the reader `queue`; in `select`, use `drop` and not `fields`",
                "a handler needs the field %s of a queue's items", own_fields[i]);
    const bool takes_result = program_is_set(&self->on_result);
    context->host->need_memory(context, 0, takes_result ? 2 * LONGEST_RESULT : LONGEST_RESULT);
    return program_check(context, &self->command) && record_lines_check(context, &self->sent) &&
           program_check_codes(context, "permanent", self->permanent, self->is_permanent) &&
           (!takes_result || program_check(context, &self->on_result));
}

static bool keep_result(batchrun_context *context, void *argument, batchrun_slice text)
{
    (void)context;
    handler_worker *const worker = argument;
    worker->result_too_long |= text.size > LONGEST_RESULT - worker->result.size;
    if (!worker->result_too_long)
        buffer_add(&worker->result, text.data, text.size);
    return true;
}

/* Sets `*succeeded`, or else rejects the record. */
static bool attempt(batchrun_context *context, const program *command, batchrun_program call,
                    const batchrun_origin *origin, bool *succeeded)
{
    const handler_state *const self = context->state;
    handler_worker *const worker = context->worker;
    batchrun_program_end end;
    if (!program_run(context, command, call, &end))
        return false;
    *succeeded = command->succeeds[end.exit_code];
    if (*succeeded)
        return true;
    const bool is_handler = command == &self->command;
    const char *const reason =
        arena_format(&worker->pool, "%s %s", is_handler ? "the handler" : "on_result",
                     program_describe(&worker->pool, command, &end));
    if (self->is_permanent[end.exit_code] || !command->retries[end.exit_code])
        context->host->reject_for_good(context, origin, reason);
    else
        context->host->reject(context, origin, NULL, "%s", reason);
    return true;
}

static bool handle(batchrun_context *context, const char *const *values,
                   const batchrun_origin *origin)
{
    const handler_state *const self = context->state;
    handler_worker *const worker = context->worker;
    const bool takes_result = program_is_set(&self->on_result);
    const batchrun_pairs environment = {variables, values, COUNT_OF(variables)};
    bool succeeded = false;
    worker->result.size = 0;
    worker->result_too_long = false;
    if (!attempt(context, &self->command,
                 (batchrun_program){.environment = environment,
                                    .input = buffer_slice(&worker->input),
                                    .output = takes_result ? keep_result : NULL,
                                    .argument = worker},
                 origin, &succeeded))
        return false;
    if (!succeeded || !takes_result)
        return true;
    if (worker->result_too_long) {
        context->host->reject_for_good(context, origin, "the handler printed more than 1 MiB");
        return true;
    }
    return attempt(
        context, &self->on_result,
        (batchrun_program){.environment = environment, .input = buffer_slice(&worker->result)},
        origin, &succeeded);
}

static const char *spell(arena *pool, const batchrun_value *value)
{
    value_spelling room;
    const batchrun_slice text = value_text(value, &room);
    return arena_copy(pool, text.data, text.size);
}

/* `sole` is NULL if whole records are sent. */
static void make_input(handler_worker *worker, const batchrun_value *sole, size_t index)
{
    worker->input.size = 0;
    if (sole) {
        value_spelling room;
        const batchrun_slice text = value_text(&sole[index], &room);
        buffer_add(&worker->input, text.data, text.size);
    } else {
        json_encode_record(&worker->encoder, index, &worker->input);
    }
    buffer_add(&worker->input, "\n", 1);
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const handler_state *const self = context->state;
    handler_worker *const worker = context->worker;
    const bool whole = self->sent.format == LINE_FORMAT_JSON;
    const batchrun_value *sole = NULL;
    if (!whole && !sole_field_pick(context, &worker->sole_field, batch, &self->sent.field,
                                   "name one with `field`", &sole))
        return false;
    if (whole ? !json_encoder_prepare(&worker->encoder, context, batch, (batchrun_list){0}) : !sole)
        return true;
    batchrun_value *const *const own =
        fields_pick(context, &worker->own_fields, batch,
                    (batchrun_list){own_fields, COUNT_OF(own_fields)}, false);
    for (size_t i = 0; own && i < batch->count; i++) {
        arena_reset(&worker->pool);
        make_input(worker, sole, i);
        const char *const values[] = {spell(&worker->pool, &own[0][i]),
                                      spell(&worker->pool, &own[1][i])};
        if (!handle(context, values, batch->origins ? &batch->origins[i] : NULL))
            return false;
    }
    return true;
}

static void stop(batchrun_context *context)
{
    handler_worker *const worker = context->worker;
    fields_free_picker(&worker->own_fields);
    fields_free_picker(&worker->sole_field);
    json_encoder_free(&worker->encoder);
    buffer_free(&worker->input);
    buffer_free(&worker->result);
    arena_free(&worker->pool);
}

const batchrun_component handler_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "handler",
    .help = "Runs a program for each item of a queue, as many at once as the step has threads",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_IMMEDIATE,
    .options = options,
    .state_size = sizeof(handler_state),
    .worker_size = sizeof(handler_worker),
    .check = check,
    .process = process,
    .stop = stop,
};
