/* Splits text into words, and emits one record for each. */

#include "wordsort/wordsort.h"

#include "base/memory.h"
#include "components/records/fields.h"
#include "components/records/value.h"
#include "wordsort/text_field.h"
#include "wordsort/words/cut.h"
#include "wordsort/words/splitter.h"

#include <errno.h>
#include <string.h>

enum { CASE_LOWER, CASE_KEEP };

/* The longest word, and room for what comes before it and for seeing the cut after it. */
enum { MAX_UNCUT = WORD_MAX_SIZE + 2 * CUT_LOOKAHEAD };

typedef struct {
    const char *separators;
    int letter_case;
    const char *field;
    word_rule rule;
    cpu_level level;
} words_state;

typedef struct {
    word_splitter *splitter;
} words_worker;

static const char *const cases[] = {[CASE_LOWER] = "lower", [CASE_KEEP] = "keep", NULL};

static const batchrun_option options[] = {
    {"separators", BATCHRUN_TEXT, offsetof(words_state, separators),
     .help = "Split on white space and exactly these characters, in place of the word rule"},
    {"case", BATCHRUN_CHOICE, offsetof(words_state, letter_case), .choices = cases,
     .fallback = "lower", .help = "Whether words are lowercased"},
    {"field", BATCHRUN_TEXT, offsetof(words_state, field),
     .help = "The field to split; the first if not set"},
    {0},
};

static bool make_rule(batchrun_context *context, word_rule *rule)
{
    const words_state *const state = context->state;
    return word_rule_init(rule, state->separators ?: "", state->letter_case == CASE_LOWER) ||
           context->host->fail(
               context, BATCHRUN_BAD_OPTION, "list each separating character once, in UTF-8",
               "separators must be valid UTF-8 of at most %d characters", WORD_MAX_SEPARATORS);
}

static bool words_check(batchrun_context *context)
{
    const char *const field = ((const words_state *)context->state)->field;
    word_rule rule;
    static const batchrun_column word = {.name = "word", .type = BATCHRUN_COLUMN_TEXT};
    context->host->declare_schema(context,
                                  &(batchrun_schema){&word, 1, .others = BATCHRUN_OTHERS_NONE});
    context->host->need_memory(context, sizeof(words_state), sizeof(word_splitter));
    return (!field || !*field || fields_check_name(context, field)) && make_rule(context, &rule);
}

static bool words_open(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    words_state *const state = context->state;
    state->level = cpu_best_level();
    return make_rule(context, &state->rule);
}

static bool words_start(batchrun_context *context)
{
    const words_state *const state = context->state;
    words_worker *const worker = context->worker;
    worker->splitter = region_map(sizeof(word_splitter));
    if (!worker->splitter)
        return context->host->fail(context, BATCHRUN_FATAL, "free some memory, or lower --threads",
                                   "cannot get memory to split words: %s", strerror(errno));
    splitter_init(worker->splitter, &state->rule, state->level);
    return true;
}

static void words_stop(batchrun_context *context)
{
    const words_worker *const worker = context->worker;
    region_unmap(worker->splitter, sizeof(word_splitter));
}

static bool add_records(batchrun_context *context, word_splitter *splitter,
                        const batchrun_batch *batch)
{
    const words_state *const state = context->state;
    const batchrun_field *const field = text_field_find(context, batch, state->field);
    if (!field)
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const batchrun_value *const value = &field->values[i];
        value_spelling room;
        if (value->kind != BATCHRUN_VALUE_NULL &&
            !splitter_add(splitter, context, value_text(value, &room)))
            return false;
    }
    return true;
}

static bool words_process(batchrun_context *context, batchrun_batch *batch)
{
    word_splitter *const splitter = ((const words_worker *)context->worker)->splitter;
    const bool added = batch->field_count == 0 ? splitter_add(splitter, context, batch->span)
                                               : add_records(context, splitter, batch);
    if (!added)
        splitter_discard(splitter);
    return added && splitter_flush(splitter, context);
}

static size_t words_cut(batchrun_context *context, batchrun_slice text)
{
    const words_state *const state = context->state;
    const cut_search search = {&state->rule, text, .continues = true};
    const size_t cut = text.size > 0 ? cut_last(&search, text.size - 1) : 0;
    if (cut > 0 || text.size < MAX_UNCUT)
        return cut;
    /* The word is already too long. Passing it on has process refuse it, in the same words and at
     * the same place as when a chunk holds all of it. */
    return (size_t)(character_start(text.data, text.data + text.size - 1) - text.data);
}

const batchrun_component words_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "words",
    .help = "Splits text into words, one record each, with the field \"word\"",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_TAKES_SPANS,
    .options = options,
    .state_size = sizeof(words_state),
    .worker_size = sizeof(words_worker),
    .check = words_check,
    .open = words_open,
    .start = words_start,
    .stop = words_stop,
    .process = words_process,
    .cut = words_cut,
    .max_uncut = MAX_UNCUT,
};
