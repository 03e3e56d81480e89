/* The writer `sorted-runs`. In each worker, words pass through a cache that drops most repeats into
 * a log, which spills sorted runs to the worker's file. The files are all of its checkpoint. */
#include "components/records/value.h"
#include "wordsort/sort/sort_memory.h"
#include "wordsort/sort/word_cache.h"
#include "wordsort/text_field.h"
#include "wordsort/wordsort.h"

#define LEAST_SHARE (WORD_CACHE_LEAST + KEY_LOG_LEAST + 384 * KIB)
/* More would only reserve address space that is never used. */
#define MOST_SHARE (4 * KEY_LOG_MOST)
#define PAGE (64 * KIB)

enum { ORDER_CODEPOINT, ORDER_DICTIONARY };

typedef struct {
    int order;
    bool counts;
    const char *field;
} sorter_config;

/* Lies at the end of its own region, so that its buffers cost nothing until they are used. */
typedef struct {
    word_cache cache;
    key_log log;
} sorter;

typedef struct {
    char *region;
    size_t region_size;
    sorter *sorter;
} sorter_worker;

static const char *const orders[] = {"codepoint", "dictionary", NULL};

static const batchrun_option options[] = {
    {"order", BATCHRUN_CHOICE, offsetof(sorter_config, order), .choices = orders,
     .fallback = "codepoint", .help = "By code point, or ignoring case and accents"},
    {"counts", BATCHRUN_BOOL, offsetof(sorter_config, counts), .fallback = "false",
     .help = "Keep the number of occurrences of each text"},
    {"field", BATCHRUN_TEXT, offsetof(sorter_config, field),
     .help = "The field to sort; the first if not set"},
    {0},
};

static bool check(batchrun_context *context)
{
    context->host->need_memory(context, 0, LEAST_SHARE + sizeof(sorter));
    return true;
}

static bool start(batchrun_context *context)
{
    const sorter_config *const config = context->state;
    sorter_worker *const worker = context->worker;
    const size_t spare = context->host->spare_memory(context) / context->workers;
    const size_t share = size_min(LEAST_SHARE + spare, MOST_SHARE) / PAGE * PAGE;
    const size_t wanted = size_max(share / 3, LEAST_SHARE - WORD_CACHE_LEAST);
    const size_t log_size = size_min(wanted, KEY_LOG_MOST) / PAGE * PAGE;

    worker->region_size = share + sizeof(sorter);
    worker->region = sort_memory_map(context, worker->region_size);
    if (!worker->region)
        return false;
    sorter *const self = worker->sorter = (sorter *)(worker->region + share);
    const key_style style = {config->order == ORDER_DICTIONARY, config->counts};
    key_log_init(&self->log, style, worker->region + share - log_size, log_size);
    word_cache_init(&self->cache, &self->log, worker->region, share - log_size);
    return true;
}

typedef uint32_t value_bits __attribute__((vector_size(sizeof(batchrun_value))));

HOT_INLINE value_bits bits_apart_from_text(const batchrun_value *value)
{
    const batchrun_value text = {.kind = BATCHRUN_VALUE_TEXT};
    value_bits bits, expected;
    memcpy(&bits, value, sizeof bits);
    memcpy(&expected, &text, sizeof expected);
    return bits ^ expected;
}

/* One quick pass that clears nearly every batch. */
static bool all_ordinary(const batchrun_value *values, size_t count)
{
    value_bits all = {0}, more[3] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        all |= bits_apart_from_text(&values[i]);
        more[0] |= bits_apart_from_text(&values[i + 1]);
        more[1] |= bits_apart_from_text(&values[i + 2]);
        more[2] |= bits_apart_from_text(&values[i + 3]);
    }
    for (all |= more[0] | more[1] | more[2]; i < count; i++)
        all |= bits_apart_from_text(&values[i]);
    batchrun_value found;
    memcpy(&found, &all, sizeof found);
    return found.kind == 0 && found.size <= MAX_WORD;
}

/* Every kind of value is sorted as its text, and a missing one as the empty text. */
static bool add_as_text(batchrun_context *context, word_cache *cache, const batchrun_value *value)
{
    value_spelling room;
    const batchrun_slice text = value_text(value, &room);
    const batchrun_value spelled = value_of_text(BATCHRUN_VALUE_TEXT, text.data, text.size);
    if (text.size <= MAX_WORD)
        return word_cache_add(cache, &spelled, 1);
    return context->host->fail_at(context, text.data, "split or remove it in the input",
                                  "a text of %zu bytes is too long to sort; the limit is 1 MiB",
                                  text.size);
}

static sorter *sorter_of(batchrun_context *context)
{
    sorter *const self = ((sorter_worker *)context->worker)->sorter;
    self->log.context = context;
    return self;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    if (!batch->count)
        return true;
    const sorter_config *const config = context->state;
    const batchrun_field *const field = text_field_find(context, batch, config->field);
    if (!field)
        return false;
    word_cache *const cache = &sorter_of(context)->cache;
    if (all_ordinary(field->values, batch->count))
        return word_cache_add(cache, field->values, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        if (!add_as_text(context, cache, &field->values[i]))
            return false;
    return true;
}

static bool flush(batchrun_context *context)
{
    sorter *const self = sorter_of(context);
    return word_cache_drain(&self->cache) && key_log_spill(&self->log);
}

static void stop(batchrun_context *context)
{
    const sorter_worker *const worker = context->worker;
    region_unmap(worker->region, worker->region_size);
}

const batchrun_component sorted_runs_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "sorted-runs",
    .help = "Writes the distinct texts of a field as sorted runs, for merge-runs",
    .version = RUN_VERSION,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_UNORDERED,
    .options = options,
    .state_size = sizeof(sorter_config),
    .worker_size = sizeof(sorter_worker),
    .check = check,
    .start = start,
    .process = process,
    .flush = flush,
    .stop = stop,
};
