/* A host with one worker and no files, around the splitter that the engine uses. Components see
 * each text in a block with exactly the promised padding, full of bytes that mean something. */
#include "fuzz/reading.h"

#include "components/json/encoder.h"
#include "io/splitter.h"
#include "spec/options.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct {
    batchrun_context context; /* first, so that the host's functions can find the rest */
    const batchrun_component *component;
    struct reading_run *run;
    batchrun_schema emitted;
    bool started;
} stage;

typedef struct reading_run {
    byte_source source; /* first, likewise */
    reading_setup setup;
    batchrun_slice text;
    size_t read_size;
    input in;
    stage stages[2];
    size_t stage_count;
    batchrun_list wanted;
    batchrun_chunk chunk;
    buffer records, saved;
    reading result;
} reading_run;

static reading_run *run_of(batchrun_context *context)
{
    return ((stage *)context)->run;
}

static BATCHRUN_PRINTF(4, 5) bool report(batchrun_context *context, batchrun_error_class class,
                                         const char *hint, const char *format, ...)
{
    (void)class, (void)hint;
    va_list arguments;
    va_start(arguments, format);
    run_of(context)->result.error = arena_format_list(test_pool(), format, arguments);
    va_end(arguments);
    return false;
}

static BATCHRUN_PRINTF(4, 5) bool report_at(batchrun_context *context, const char *at,
                                            const char *hint, const char *format, ...)
{
    (void)at, (void)hint;
    va_list arguments;
    va_start(arguments, format);
    run_of(context)->result.error = arena_format_list(test_pool(), format, arguments);
    va_end(arguments);
    return false;
}

static uint64_t offset_of(batchrun_context *context, const batchrun_origin *origin)
{
    const batchrun_chunk *const chunk = &run_of(context)->chunk;
    const size_t offset = (size_t)(origin->text - chunk->text.data);
    assert_true(offset <= chunk->text.size && origin->size <= chunk->text.size - offset);
    return chunk->offset + offset;
}

static BATCHRUN_PRINTF(4, 5) void reject(batchrun_context *context, const batchrun_origin *origin,
                                         const char *hint, const char *format, ...)
{
    (void)hint;
    va_list arguments;
    va_start(arguments, format);
    const char *const reason = arena_format_list(test_pool(), format, arguments);
    va_end(arguments);
    reading *const result = &run_of(context)->result;
    result->rejected++;
    result->rejects += XXH3_64bits_withSeed(reason, strlen(reason), offset_of(context, origin));
}

static void add_value(buffer *out, const char *before, batchrun_value value)
{
    buffer_add(out, before, strlen(before));
    json_encode_value(&value, out);
}

static void add_record(buffer *out, const batchrun_batch *batch, size_t index)
{
    buffer_add(out, out->size > 1 ? ",{" : " {", 2);
    for (size_t i = 0; i < batch->field_count; i++) {
        const batchrun_field *const field = &batch->fields[i];
        add_value(out, i ? "," : "",
                  (batchrun_value){.text = arena_text(test_pool(), field->name),
                                   (uint32_t)strlen(field->name),
                                   BATCHRUN_VALUE_TEXT});
        add_value(out, ":", field->values[index]);
    }
    buffer_add(out, "}\n", 2);
}

/* A reader with a processor after it must give good records of one shape. */
static bool emit(batchrun_context *context, batchrun_batch *batch)
{
    reading_run *const run = run_of(context);
    stage *const next = (stage *)context + 1;
    if (next < run->stages + run->stage_count) {
        batch->fates = ARENA_NEW(test_pool(), uint8_t, batch->count);
        batch->shape = 1;
        return next->component->process(&next->context, batch);
    }
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->fates || batch->fates[i] == BATCHRUN_KEPT)
            add_record(&run->records, batch, i);
    return true;
}

static void need_memory(batchrun_context *context, size_t shared, size_t per_worker)
{
    (void)context, (void)shared, (void)per_worker;
}

static bool read_input(batchrun_context *context, const batchrun_input *request)
{
    (void)context, (void)request;
    return true;
}

static void save(batchrun_context *context, const void *data, size_t size)
{
    buffer_add(&run_of(context)->saved, data, size);
}

static void *allocate(batchrun_context *context, size_t size)
{
    (void)context;
    return arena_array(test_pool(), 1, size);
}

static void declare_schema(batchrun_context *context, const batchrun_schema *schema)
{
    ((stage *)context)->emitted = *schema;
}

static void declare_traits(batchrun_context *context, unsigned traits)
{
    (void)context, (void)traits;
}

static void want_field(batchrun_context *context, const char *name)
{
    batchrun_list *const wanted = &run_of(context)->wanted;
    *wanted = (batchrun_list){list_join(wanted->items, LIST(arena_text(test_pool(), name))),
                              wanted->count + 1};
}

static batchrun_list wanted_fields(batchrun_context *context)
{
    return run_of(context)->wanted;
}

static bool parameter(batchrun_context *context, const char *name, batchrun_value *value)
{
    (void)context, (void)name, (void)value;
    return false;
}

static void count_lines_by(batchrun_context *context, char line_end)
{
    run_of(context)->in.line_end = line_end;
}

static void await_turn(batchrun_context *context)
{
    (void)context;
}

static bool may_hold(batchrun_context *context, size_t bytes)
{
    (void)context, (void)bytes;
    return true;
}

static const batchrun_host host = {
    .size = sizeof host,
    .fail = report,
    .fail_at = report_at,
    .need_memory = need_memory,
    .read_input = read_input,
    .emit = emit,
    .save = save,
    .allocate = allocate,
    .scratch = allocate,
    .parameter = parameter,
    .declare_schema = declare_schema,
    .declare_traits = declare_traits,
    .want_field = want_field,
    .wanted_fields = wanted_fields,
    .reject = reject,
    .await_turn = await_turn,
    .count_lines_by = count_lines_by,
    .may_hold = may_hold,
};

/* ---- Calls to the components ---- */

static char *padded_copy(batchrun_slice text)
{
    static const char padding[] = "\",\n}]>1\\";
    char *const copy = memory_resize(NULL, text.size + BATCHRUN_PADDING, 1);
    memcpy(copy, text.data, text.size);
    memset(copy + text.size, padding[text.size % strlen(padding)], BATCHRUN_PADDING);
    return copy;
}

static size_t frame(void *argument, batchrun_slice text, size_t *limit)
{
    stage *const reader = argument;
    char *const copy = padded_copy(text);
    const size_t size =
        reader->component->frame(&reader->context, (batchrun_slice){copy, text.size}, limit);
    free(copy);
    assert_true(size <= text.size);
    return size;
}

static bool begin(void *argument, const batchrun_chunk *start, size_t *size, error *err)
{
    (void)err;
    stage *const reader = argument;
    batchrun_chunk chunk = *start;
    char *const copy = padded_copy(start->text);
    chunk.text.data = copy;
    const bool begun = reader->component->begin(&reader->context, &chunk, size);
    free(copy);
    return begun;
}

static bool parse(reading_run *run, batchrun_chunk chunk)
{
    stage *const reader = run->stages;
    run->saved.size = 0;
    assert_true(!reader->component->save || reader->component->save(&reader->context));
    char *const copy = padded_copy(chunk.text);
    run->chunk = chunk;
    run->chunk.text.data = copy;
    const bool parsed = reader->component->parse(&reader->context, &run->chunk);
    free(copy);
    return parsed;
}

static bool check_stage(reading_run *run, reading_part part)
{
    static const batchrun_run place = {"job", "step", "/", .id = "id"};
    static const component_registry registry = {0};
    static const spec_file file = {.folder = "/", .registry = &registry};
    const batchrun_component *const component = part.component;
    stage *const self = &run->stages[run->stage_count++];
    *self = (stage){{&host, allocate(NULL, component->state_size),
                     allocate(NULL, component->worker_size), .workers = 1, .run = &place,
                     .schema = &run->stages->emitted, .emitted = &self->emitted},
                    component,
                    .run = run};
    diagnostics found = {.pool = test_pool()};
    binder bind = {.pool = test_pool(), .found = &found, .file = &file};
    const node *const options = node_parse(test_pool(), part.options, "options", &found);
    if (options)
        options_bind(&bind, (option_table){component->type, component->options, NULL}, options,
                     self->context.state);
    return found.first
               ? report(&self->context, BATCHRUN_BAD_OPTION, NULL, "%s", found.first->message)
               : component->check(&self->context);
}

static bool open_stages(reading_run *run)
{
    run->stage_count = 0;
    run->result.refused =
        !check_stage(run, run->setup.reader) ||
        (run->setup.processor.component && !check_stage(run, run->setup.processor));
    for (size_t i = 0; i < run->stage_count && !run->result.error; i++) {
        stage *const self = &run->stages[i];
        const batchrun_component *const component = self->component;
        const batchrun_slice saved = i ? (batchrun_slice){0} : buffer_slice(&run->saved);
        self->started = (!component->open || component->open(&self->context, saved)) &&
                        (!component->start || component->start(&self->context));
    }
    return !run->result.error;
}

static void close_stages(reading_run *run)
{
    for (stage *self = run->stages; self < run->stages + run->stage_count; self++) {
        if (self->started && self->component->stop)
            self->component->stop(&self->context);
        if (self->component->close)
            self->component->close(&self->context);
    }
}

/* ---- The input ---- */

static bool read_text_source(byte_source *source, char *data, size_t size, uint64_t offset,
                             source_bytes *got, error *err)
{
    (void)err;
    const reading_run *const run = (reading_run *)source;
    if (run->setup.dice)
        size = size_min(size, 1 + random_below(run->setup.dice, run->read_size));
    size = size_min(size, run->text.size - offset);
    memcpy(data, run->text.data + offset, size);
    *got = (source_bytes){size, offset + size == run->text.size};
    return true;
}

/* From the last checkpoint, for at most so many chunks. True if there is more to read. */
static bool execute(reading_run *run, size_t most_records, size_t chunks)
{
    splitter cutter = {.settings = {4 * KIB, MIB, "", most_records, frame, begin}};
    range part = {0};
    error err = {0};
    bool going = open_stages(run) && splitter_begin(&cutter, &run->in, run->stages, &err);
    const uint64_t start = run->in.position.read.size;
    for (size_t i = 0; going && (i < chunks || run->in.position.read.size == start); i++)
        going = splitter_take(&cutter, &part, run->stages, &err) && parse(run, part.chunk) &&
                !part.chunk.last;
    assert_string_equal(err.message, "");
    close_stages(run);
    splitter_free(&cutter);
    range_free(&part);
    return going;
}

reading reading_of(reading_setup setup, batchrun_slice text)
{
    static const source_operations operations = {.read = read_text_source};
    static const atomic_int never = 0;
    random_source *const dice = setup.dice;
    reading_run run = {{&operations, .name = "input"}, setup, .text = text};
    run.in = input_borrow(&run.source);
    run.in.settings.stop = &never;
    run.read_size = dice ? size_max((size_t)1 << random_below(dice, 8), text.size / 16) : 0;
    fuzz_choose_kernel(dice);
    buffer_add(&run.records, "[", 1);
    const size_t most_records = dice && random_below(dice, 2) ? 1 + random_below(dice, 3) : 0;
    for (size_t chunks = dice ? 1 + random_below(dice, 6) : SIZE_MAX;
         execute(&run, most_records, chunks); chunks *= 8) {
        fuzz_damage(&run.saved, setup.damage);
        setup.damage.size = 0;
    }
    buffer_add(&run.records, "]", 1);
    buffer_free(&run.saved);
    run.result.records = fuzz_keep(&run.records);
    assert_true(run.setup.damage.size || fuzz_is_text(run.result.records));
    return run.result;
}

/* The signs of UTF-16 are counted in the first line, which a tiny range may cut short. */
static bool looks_like_utf16(reading found)
{
    return found.error && strstr(found.error, "many NUL bytes");
}

reading reading_however_cut(reading_part reader, fuzz_input given)
{
    const reading whole = reading_of((reading_setup){.reader = reader}, given.text);
    const reading cut =
        reading_of((reading_setup){reader, .dice = &(random_source){given.seed}}, given.text);
    if (whole.refused)
        FAIL("%s: %s", reader.options, whole.error);
    if (looks_like_utf16(whole) || looks_like_utf16(cut) || (whole.error && cut.error))
        return whole;
    if (whole.error || cut.error)
        FAIL("only the reading %s fails: %s", whole.error ? "in one piece" : "in pieces",
             whole.error ?: cut.error);
    assert_same_bytes(cut.records, whole.records);
    assert_int_equal(cut.rejected, whole.rejected);
    assert_int_equal(cut.rejects, whole.rejects);
    return whole;
}

void reading_expect(reading found, json_t *expected, size_t rejected)
{
    if (found.error)
        FAIL("the reading fails: %s", found.error);
    json_t *const records = json_loadb(found.records.data, found.records.size, READING_JSON, NULL);
    if (!json_equal(records, expected) || found.rejected != rejected)
        FAIL("expected %zu bad records and %s, but found %zu and %s", rejected,
             json_dumps(expected, 0), found.rejected, found.records.data);
    json_decref(records);
    json_decref(expected);
}
