#include "support/words_host.h"

#include "base/buffer.h"
#include "wordsort/wordsort.h"

#include <stdlib.h>

typedef struct {
    batchrun_context context; /* first, so that the host's functions can find the rest */
    words_result result;
    buffer words;
    const char *chunk;
    size_t chunk_offset;
} words_run;

static BATCHRUN_PRINTF(4, 5) bool host_fail(batchrun_context *context, batchrun_error_class class,
                                            const char *hint, const char *format, ...)
{
    (void)class;
    assert_non_null(hint);
    va_list arguments;
    va_start(arguments, format);
    ((words_run *)context)->result.error = arena_format_list(test_pool(), format, arguments);
    va_end(arguments);
    return false;
}

static BATCHRUN_PRINTF(4, 5) bool host_fail_at(batchrun_context *context, const char *at,
                                               const char *hint, const char *format, ...)
{
    assert_non_null(hint);
    words_run *const run = (words_run *)context;
    va_list arguments;
    va_start(arguments, format);
    run->result.error = arena_format_list(test_pool(), format, arguments);
    va_end(arguments);
    run->result.error_offset = run->chunk_offset + (size_t)(at - run->chunk);
    return false;
}

static void host_need_memory(batchrun_context *context, size_t shared, size_t per_worker)
{
    (void)shared;
    ((words_run *)context)->result.memory_per_worker = per_worker;
}

static bool host_emit(batchrun_context *context, batchrun_batch *batch)
{
    words_run *const run = (words_run *)context;
    assert_int_equal(batch->field_count, 1);
    assert_string_equal(batch->fields[0].name, "word");
    run->result.largest_batch = size_max(run->result.largest_batch, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        const batchrun_value word = batch->fields[0].values[i];
        assert_int_equal(word.kind, BATCHRUN_VALUE_TEXT);
        (void)*(const volatile char *)&word.text[word.size + BATCHRUN_PADDING - 1];
        buffer_add(&run->words, word.text, word.size);
        buffer_add(&run->words, "\n", 1);
    }
    return true;
}

static void host_declare_schema(batchrun_context *context, const batchrun_schema *schema)
{
    (void)context;
    (void)schema;
}

static void host_want_field(batchrun_context *context, const char *name)
{
    (void)context;
    (void)name;
}

static const batchrun_schema any_fields = {.others = BATCHRUN_OTHERS_UNDECLARED};
static const batchrun_host host = {.size = sizeof host,
                                   .fail = host_fail,
                                   .fail_at = host_fail_at,
                                   .need_memory = host_need_memory,
                                   .declare_schema = host_declare_schema,
                                   .want_field = host_want_field,
                                   .emit = host_emit};

static void set_option(words_run *run, const char *name, const void *value, size_t size)
{
    const batchrun_option *option = words_processor.options;
    while (strcmp(option->name, name) != 0)
        option++;
    memcpy((char *)run->context.state + option->offset, value, size);
}

static bool begin(words_run *run, words_setup setup)
{
    batchrun_context *const context = &run->context;
    *run = (words_run){.result.error = ""};
    context->host = &host;
    context->schema = &any_fields;
    context->state = arena_array(test_pool(), 1, words_processor.state_size);
    context->worker = arena_array(test_pool(), 1, words_processor.worker_size);
    set_option(run, "separators", (const void *)&setup.separators, sizeof setup.separators);
    set_option(run, "field", (const void *)&setup.field, sizeof setup.field);
    set_option(run, "case", &(int){setup.keep_case}, sizeof(int));
    const char *const usual = text_format("%s", getenv("BATCHRUN_KERNEL") ?: "");
    test_setenv("BATCHRUN_KERNEL", setup.kernel ?: usual);
    const bool ok = words_processor.check(context) &&
                    words_processor.open(context, (batchrun_slice){0}) &&
                    words_processor.start(context);
    test_setenv("BATCHRUN_KERNEL", usual);
    return ok;
}

static words_result end(words_run *run)
{
    words_processor.stop(&run->context);
    const size_t size = run->words.size;
    run->result.words =
        (batchrun_slice){arena_copy(test_pool(), size ? run->words.data : "", size), size};
    buffer_free(&run->words);
    return run->result;
}

/* The copy has exactly the promised padding, filled with letters that must reach no word. */
static bool process_chunk(words_run *run, batchrun_slice text)
{
    char *const copy = memory_resize(NULL, text.size + BATCHRUN_PADDING, 1);
    memcpy(copy, text.data, text.size);
    for (size_t i = 0; i < BATCHRUN_PADDING; i++)
        copy[text.size + i] = "Ж"[i % 2];
    run->chunk = copy;
    run->result.largest_chunk = size_max(run->result.largest_chunk, text.size);
    const bool passed =
        words_processor.process(&run->context, &(batchrun_batch){.span = {copy, text.size}});
    run->chunk_offset += text.size;
    free(copy);
    return passed;
}

static void process_text(words_run *run, words_setup setup, batchrun_slice text)
{
    random_source dice = {setup.seed};
    size_t held = 0;
    while (setup.read_size && (held += 1 + random_below(&dice, setup.read_size)) < text.size) {
        const size_t cut = words_processor.cut(&run->context, (batchrun_slice){text.data, held});
        assert_true(cut < held);
        assert_true(cut > 0 || held < words_processor.max_uncut);
        if (cut > 0 && !process_chunk(run, (batchrun_slice){text.data, cut}))
            return;
        text = (batchrun_slice){text.data + cut, text.size - cut};
        held -= cut;
    }
    process_chunk(run, text);
}

words_result words_of_text(words_setup setup, batchrun_slice text)
{
    words_run run;
    if (begin(&run, setup))
        process_text(&run, setup, text);
    return end(&run);
}

words_result words_of_records(words_setup setup, batchrun_batch *batch)
{
    words_run run;
    if (begin(&run, setup))
        words_processor.process(&run.context, batch);
    return end(&run);
}
