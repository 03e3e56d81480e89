/* Reads JSON Lines: one object on each line. */
#include "base/memory.h"
#include "base/slice.h"
#include "components/components.h"
#include "components/readers/json_input.h"

/* How much of a file's start is looked at for signs of another format. */
#define GLANCE (4 * KIB)

static const batchrun_option options[] = {JSON_INPUT_OPTIONS, {0}};

static bool open_input(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    json_input *const self = context->state;
    json_plan_open(context, &self->plan);
    return true;
}

/* No allowance for bad records should let a whole document be skipped, line by line. */
static bool refuse_documents(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    const char *const end = start->text.data + size_min(start->text.size, GLANCE);
    const char *const first = json_skip_space(start->text.data + slice_mark_size(start->text), end);
    const char *const second = first < end ? json_skip_space(first + 1, end) : end;
    const bool undecided = second == end || start->text.size < 3;
    *size = undecided && !start->last && start->text.size < GLANCE ? BATCHRUN_MORE : 0;
    if (second == end)
        return true;
    if (*first == '[' && (*second == '{' || *second == ']'))
        return context->host->fail_at(context, first, "use the reader `json`",
                                      "this is a JSON array, not one object on each line");
    if (*first == '{' && *second == '"' && memchr(first, '\n', (size_t)(second - first)))
        return context->host->fail_at(
            context, first,
            "if the records are in an array inside it, use the reader `json` with `pointer`; "
            "otherwise put each object on one line, as `jq -c .` does",
            "this object spans several lines, which JSON Lines does not allow");
    return true;
}

/* Such a file would be one bad record, and skipping it would hide all the others. */
static bool refuse_bare_returns(batchrun_context *context, batchrun_slice line)
{
    const char *const found = memmem(line.data, line.size, "}\r{", 3);
    return !found || context->host->fail_at(context, found + 1,
                                            "convert them to line feeds, as `tr '\\r' '\\n'` does",
                                            "the lines end with carriage returns alone");
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    const json_input *const self = context->state;
    json_batcher *const batcher = context->worker;
    batchrun_slice text;
    json_batcher_begin(batcher, context, &self->plan);
    batcher->vet = refuse_bare_returns;
    return text_input_validate(context, chunk, &text) &&
           json_batcher_add_lines(batcher, text, NULL) && json_batcher_flush(batcher);
}

const batchrun_component jsonl_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "jsonl",
    .help = "Reads JSON Lines: an object on each line, whose keys become fields",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(json_input),
    .worker_size = sizeof(json_batcher),
    .check = json_input_check,
    .open = open_input,
    .stop = json_input_stop,
    .begin = refuse_documents,
    .frame = text_input_frame_lines,
    .parse = parse,
};
