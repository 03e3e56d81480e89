/* Reads the objects in one array of a JSON document.
 *
 * Framing walks the document in order, and each worker notes the place at which its chunk starts.
 * Parsing repeats that walk over the chunk, beside the other workers, and reports its faults. */
#include "base/slice.h"
#include "components/components.h"
#include "components/json/document.h"
#include "components/readers/json_input.h"

typedef struct {
    json_input input;
    const char *pointer_text;
    json_path pointer;
    json_place chunk_start, framed;
} array_state;

typedef struct {
    json_batcher batcher;
    json_place chunk_start;
} array_worker;

static const batchrun_option options[] = {
    JSON_INPUT_OPTIONS,
    {"pointer", BATCHRUN_TEXT, offsetof(array_state, pointer_text),
     .help = "Where the array is, as in /data/items (RFC 6901); the whole document if not set"},
    {0},
};

static bool check(batchrun_context *context)
{
    array_state *const self = context->state;
    if (self->pointer_text && !json_path_of_pointer(context, self->pointer_text, &self->pointer))
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "put a slash before each key, as in /data/items; within a key, "
                                   "write ~ as ~0 and / as ~1",
                                   "\"%s\" is not a JSON pointer", self->pointer_text);
    return json_input_check(context);
}

static bool open_input(batchrun_context *context, batchrun_slice saved)
{
    array_state *const self = context->state;
    json_plan_open(context, &self->input.plan);
    unpacker in = {.rest = saved};
    self->chunk_start = self->framed = json_place_unpack(&in, self->pointer);
    return !saved.size || !in.damaged ||
           context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                               "the reader's checkpoint is damaged");
}

static bool begin(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    array_state *const self = context->state;
    self->chunk_start = self->framed = (json_place){0};
    text_input_find_line_end(context, start);
    *size = start->text.size < 3 && !start->last ? BATCHRUN_MORE : slice_mark_size(start->text);
    return true;
}

static json_walk walk_of(batchrun_context *context, const json_place *place, batchrun_slice text)
{
    const array_state *const self = context->state;
    array_worker *const worker = context->worker;
    return (json_walk){.place = *place,
                       .pointer = self->pointer,
                       .scanner = &worker->batcher.scanner,
                       .at = text.data,
                       .end = text.data + text.size};
}

static size_t frame(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    array_state *const self = context->state;
    json_walk walk = walk_of(context, &self->framed, text);
    while (json_walk_next(&walk) == JSON_WALK_ELEMENT)
        if (*limit && !--*limit)
            break;
    self->framed = walk.place;
    return (size_t)(walk.at - text.data);
}

/* This ends the framing of each chunk, even of an empty one, for which frame is never called. */
static bool save(batchrun_context *context)
{
    array_state *const self = context->state;
    array_worker *const worker = context->worker;
    worker->chunk_start = self->chunk_start;
    self->chunk_start = self->framed;
    buffer saved = {0};
    json_place_pack(&saved, &self->framed);
    context->host->save(context, saved.data, saved.size);
    buffer_free(&saved);
    return true;
}

static bool require_outline(batchrun_context *context, batchrun_slice element)
{
    json_fault fault;
    return json_check_outline(element, &fault) ||
           context->host->fail_at(context, fault.at,
                                  "repair the file; this cannot be skipped, since it is not "
                                  "certain where the record ends",
                                  "%s", fault.problem);
}

static bool fail_cut_off(batchrun_context *context, const json_walk *walk)
{
    return require_outline(context, (batchrun_slice){walk->at, (size_t)(walk->end - walk->at)}) &&
           context->host->fail_at(context, walk->at, "the file may be cut off: get all of it",
                                  "the input ends before the JSON document does");
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    const array_state *const self = context->state;
    array_worker *const worker = context->worker;
    json_batcher *const batcher = &worker->batcher;
    batchrun_slice text;
    if (!text_input_validate(context, chunk, &text))
        return false;
    json_batcher_begin(batcher, context, &self->input.plan);
    batcher->vet = require_outline;
    json_walk walk = walk_of(context, &worker->chunk_start, text);
    walk.whole = true;
    while (json_walk_next(&walk) == JSON_WALK_ELEMENT) {
        const batchrun_origin origin = {walk.element.data, .size = (uint32_t)walk.element.size};
        if (!json_batcher_add(batcher, walk.element, origin))
            return false;
    }
    if (walk.fault.at)
        return context->host->fail_at(context, walk.fault.at, walk.hint, "%s", walk.fault.problem);
    if (chunk->last && !json_walk_ended(&walk))
        return fail_cut_off(context, &walk);
    return json_batcher_flush(batcher);
}

const batchrun_component json_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "json",
    .help = "Reads the objects in one array of a JSON document, whose keys become fields",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(array_state),
    .worker_size = sizeof(array_worker),
    .check = check,
    .open = open_input,
    .save = save,
    .stop = json_input_stop,
    .begin = begin,
    .frame = frame,
    .parse = parse,
};
