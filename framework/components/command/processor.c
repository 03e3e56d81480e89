/* Pipes each chunk through a program, and makes records of the lines that it prints. */
#include "base/memory.h"
#include "base/text.h"
#include "components/command/program.h"
#include "components/command/record_lines.h"
#include "components/components.h"
#include "components/json/batcher.h"
#include "components/records/span.h"
#include "components/records/value.h"

#define CHUNK_SIZE (4 * MIB)
/* A program may print this much more than it was given. */
#define MOST_GROWTH (256 * MIB)

typedef struct {
    program command;
    record_lines sent;
    column_options columns;
    json_plan plan;
    batchrun_column line;
    cpu_level level;
    span_format bytes;
} pipe_state;

typedef struct {
    line_gatherer input;
    buffer output;
    json_batcher objects;
    batch_builder lines;
} pipe_worker;

static const batchrun_option options[] = {
    PROGRAM_OPTIONS,
    RECORD_LINES_OPTIONS(offsetof(pipe_state, sent)),
    {"columns", BATCHRUN_PAIRS, offsetof(pipe_state, columns.columns),
     .help = "With jsonl, keys of the program's output and their types, for later expressions"},
    {0},
};

static bool check_output(batchrun_context *context, pipe_state *self)
{
    self->bytes = span_format_for(context->schema->delimiter);
    if (!self->bytes.lines)
        return (self->sent.format != LINE_FORMAT_JSON && !self->columns.columns.count) ||
               context->host->fail(context, BATCHRUN_BAD_OPTION, "leave out `format` and `columns`",
                                   "records that are bytes are sent as they are");
    if (self->sent.format == LINE_FORMAT_JSON)
        return json_plan_check(context, &self->plan, &self->columns);
    self->line =
        (batchrun_column){.name = self->sent.field ?: "line", .type = BATCHRUN_COLUMN_TEXT};
    context->host->declare_schema(
        context, &(batchrun_schema){&self->line, 1, .others = BATCHRUN_OTHERS_NONE});
    return !self->columns.columns.count ||
           context->host->fail(context, BATCHRUN_BAD_OPTION, "leave it out, or set format: jsonl",
                               "`columns` does not go with lines, which are text");
}

/* A resume must not mix the output of two values of a parameter that the shell text reads. */
static void depend_on_parameters(batchrun_context *context, const char *shell)
{
    const batchrun_pairs parameters = context->run->parameters;
    for (size_t i = 0; shell && i < parameters.count; i++)
        if (strstr(shell, parameters.names[i]))
            context->host->parameter(context, parameters.names[i], &(batchrun_value){0});
}

static bool check(batchrun_context *context)
{
    pipe_state *const self = context->state;
    self->level = cpu_best_level();
    depend_on_parameters(context, self->command.shell);
    if (!program_check(context, &self->command) || !record_lines_check(context, &self->sent) ||
        !check_output(context, self))
        return false;
    /* Keys make short records about three times as long. */
    const bool grows = self->bytes.lines && self->sent.format == LINE_FORMAT_JSON;
    context->host->prefer_chunk_size(context, grows ? CHUNK_SIZE * 3 / 8 : CHUNK_SIZE);
    context->host->need_memory(context, 0, 2 * CHUNK_SIZE + JSON_BATCHER_MEMORY);
    return true;
}

static bool open_plan(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    pipe_state *const self = context->state;
    json_plan_open(context, &self->plan);
    return true;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const pipe_state *const self = context->state;
    pipe_worker *const worker = context->worker;
    if (!batch->span.size)
        return record_lines_add(context, &self->sent, &worker->input, batch);
    span_copy(&self->bytes, batch->span, &worker->input.text);
    worker->input.count += batch->count;
    return true;
}

static bool keep_output(batchrun_context *context, void *argument, batchrun_slice text)
{
    pipe_worker *const worker = argument;
    buffer_add(&worker->output, text.data, text.size);
    return worker->output.size <= worker->input.text.size + MOST_GROWTH ||
           context->host->fail(
               context, BATCHRUN_FATAL, "if it should print so much, lower the step's `chunk`",
               "the command printed over %zu MiB more than it was given", MOST_GROWTH / MIB);
}

static bool flush_lines(batchrun_context *context, batch_builder *table)
{
    batchrun_batch batch = table->batch;
    table->batch.count = 0;
    return context->host->emit(context, &batch);
}

static bool add_line(batchrun_context *context, batchrun_slice line)
{
    const pipe_state *const self = context->state;
    pipe_worker *const worker = context->worker;
    batch_builder *const table = &worker->lines;
    if (self->sent.format == LINE_FORMAT_JSON)
        return json_batcher_add(&worker->objects, line,
                                (batchrun_origin){line.data, (uint32_t)line.size, 0});
    *builder_next(table, line) = value_of_text(BATCHRUN_VALUE_TEXT, line.data, line.size);
    return ++table->batch.count < table->capacity || flush_lines(context, table);
}

static bool add_lines(batchrun_context *context, batchrun_slice text, uint64_t *count)
{
    const pipe_state *const self = context->state;
    const bool all_valid = text_valid_utf8(self->level, text) == text.size;
    const char *const end = text.data + text.size;
    for (const char *at = text.data, *next = NULL; at < end; at = next) {
        const char *const line_feed = memchr(at, '\n', (size_t)(end - at));
        next = line_feed ? line_feed + 1 : end;
        if (self->sent.format == LINE_FORMAT_JSON && json_skip_space(at, next) == next)
            continue;
        batchrun_slice line = {at, (size_t)((line_feed ?: end) - at)};
        line.size -= line_feed && line.size && at[line.size - 1] == '\r';
        ++*count;
        if (!all_valid && text_valid_utf8(self->level, line) != line.size)
            context->host->reject(context, &(batchrun_origin){at, (uint32_t)line.size, 0},
                                  "a program that cuts bytes may need LC_ALL: C.UTF-8 under `env`",
                                  "the command printed a line that is not UTF-8");
        else if (!add_line(context, line))
            return false;
    }
    return true;
}

static bool emit_output(batchrun_context *context, uint64_t *count)
{
    const pipe_state *const self = context->state;
    pipe_worker *const worker = context->worker;
    const batchrun_slice text = buffer_slice(&worker->output);
    if (!self->bytes.lines) {
        *count = span_count(&self->bytes, text);
        return context->host->emit(context, &(batchrun_batch){.count = *count, .span = text});
    }
    if (self->sent.format == LINE_FORMAT_JSON) {
        json_batcher_begin(&worker->objects, context, &self->plan);
        return add_lines(context, text, count) && json_batcher_flush(&worker->objects);
    }
    builder_reset(&worker->lines, 1);
    worker->lines.batch.fields[0].name = self->line.name;
    return add_lines(context, text, count) && flush_lines(context, &worker->lines);
}

static bool drain(batchrun_context *context)
{
    const pipe_state *const self = context->state;
    pipe_worker *const worker = context->worker;
    if (!worker->input.count)
        return true;
    const batchrun_program call = {
        .input = buffer_slice(&worker->input.text), .output = keep_output, .argument = worker};
    batchrun_program_end end;
    uint64_t count = 0;
    buffer_reserve(&worker->output, call.input.size);
    if (!program_run(context, &self->command, call, &end) ||
        !program_judge(context, &self->command, &end) || !emit_output(context, &count))
        return false;
    if (count < worker->input.count)
        context->host->count_filtered(context, worker->input.count - count);
    return true;
}

static bool settle(batchrun_context *context, bool kept)
{
    (void)kept;
    pipe_worker *const worker = context->worker;
    record_lines_clear(&worker->input);
    worker->output.size = 0;
    return true;
}

static void stop(batchrun_context *context)
{
    pipe_worker *const worker = context->worker;
    record_lines_free(&worker->input);
    buffer_free(&worker->output);
    json_batcher_free(&worker->objects);
    builder_free(&worker->lines);
}

const batchrun_component command_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "command",
    .help = "Pipes each chunk through a program",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_TAKES_BYTES,
    .options = options,
    .state_size = sizeof(pipe_state),
    .worker_size = sizeof(pipe_worker),
    .check = check,
    .open = open_plan,
    .process = process,
    .drain = drain,
    .settle = settle,
    .stop = stop,
};
