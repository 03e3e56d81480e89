/* Hands the records to a program, a batch for each run of it, in order and at least once. */
#include "components/command/program.h"
#include "components/components.h"
#include "components/writers/deliveries.h"

#include <sysexits.h>

typedef struct {
    program command;
    deliveries batches;
} writer_state;

static const batchrun_option options[] = {
    PROGRAM_OPTIONS,
    RECORD_LINES_OPTIONS(offsetof(writer_state, batches.spelling)),
    DELIVERIES_OPTION(offsetof(writer_state, batches)),
    {0},
};

static bool take_back(batchrun_context *context, const batchrun_program_end *end)
{
    const program *const command = &((const writer_state *)context->state)->command;
    if (command->succeeds[end->exit_code])
        return false;
    arena pool = {0};
    const bool taken = deliveries_take_back(
        context, end->exit_code == EX_DATAERR ? BLAMES_A_RECORD : MAY_BLAME_A_RECORD,
        arena_format(&pool, "the program %s", program_describe(&pool, command, end)));
    arena_free(&pool);
    return taken;
}

static bool send_batch(batchrun_context *context, const delivery *batch)
{
    const writer_state *const self = context->state;
    const char *const name = "BATCHRUN_IDEMPOTENCY_KEY";
    const char *const key = batch->key;
    const batchrun_program call = {.environment = {&name, &key, 1}, .input = batch->lines};
    batchrun_program_end end;
    return program_run(context, &self->command, call, &end) &&
           (take_back(context, &end) || program_judge(context, &self->command, &end));
}

static bool check(batchrun_context *context)
{
    writer_state *const self = context->state;
    self->batches.send = send_batch;
    deliveries_check(context, &self->batches);
    return program_check(context, &self->command) &&
           record_lines_check(context, &self->batches.spelling);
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
    .check = check,
    DELIVERIES_FUNCTIONS,
    .close = deliveries_close,
};
