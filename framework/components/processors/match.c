/* Keeps the records whose field matches a pattern. */
#include "components/components.h"
#include "components/records/matcher.h"
#include "components/records/sole_field.h"
#include "components/records/value.h"

#include <string.h>

#define FIELD_HINT "name the one to search with `field`"

typedef struct {
    const char *pattern, *field;
    bool invert, ignore_case;
} match_config;

typedef struct {
    matcher search;
    field_picker picker;
} match_worker;

static const batchrun_option options[] = {
    {"pattern", BATCHRUN_TEXT, offsetof(match_config, pattern), .required = true,
     .help = "PCRE2 pattern that a record must match"},
    {"field", BATCHRUN_TEXT, offsetof(match_config, field),
     .help = "The field to search, if the records have several"},
    {"invert", BATCHRUN_BOOL, offsetof(match_config, invert), .fallback = "false",
     .help = "Keep the records that do not match"},
    {"ignore_case", BATCHRUN_BOOL, offsetof(match_config, ignore_case), .fallback = "false",
     .help = "Let capital and small letters match each other"},
    {0},
};

static bool compile(batchrun_context *context, matcher *search)
{
    const match_config *const self = context->state;
    const batchrun_slice pattern = {self->pattern, strlen(self->pattern)};
    error err;
    return matcher_compile(search, pattern, self->ignore_case, &err) ||
           context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "put \\ before a character such as ( [ * or ? to match it as it is",
                               "the pattern %s is not valid: %s", value_quote(pattern).text,
                               err.message);
}

static bool check(batchrun_context *context)
{
    const match_config *const self = context->state;
    context->host->need_memory(context, 0, MATCHER_MEMORY);
    matcher trial = {0};
    const bool valid = compile(context, &trial);
    matcher_free(&trial);
    return valid && sole_field_check(context, self->field, FIELD_HINT);
}

static bool start(batchrun_context *context)
{
    match_worker *const worker = context->worker;
    return compile(context, &worker->search);
}

static void judge(batchrun_context *context, batchrun_batch *batch, size_t index,
                  const batchrun_value *value)
{
    const match_config *const self = context->state;
    const match_worker *const worker = context->worker;
    value_spelling room;
    const batchrun_slice text = value_text(value, &room);
    const matcher_verdict verdict = matcher_search(&worker->search, text);
    if (verdict == MATCHER_GAVE_UP)
        fields_reject(context, batch, index,
                      "avoid a repeat inside a repeat, as in (a+)+, or make it possessive: (a+)++",
                      "the pattern needs too much work or memory on %s", value_quote(text).text);
    else if ((verdict == MATCHER_FOUND) == self->invert)
        batch->fates[index] = BATCHRUN_DROPPED;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const match_config *const self = context->state;
    match_worker *const worker = context->worker;
    const batchrun_value *values = NULL;
    if (!sole_field_pick(context, &worker->picker, batch, &self->field, FIELD_HINT, &values))
        return false;
    for (size_t i = 0; values && i < batch->count; i++)
        judge(context, batch, i, &values[i]);
    return context->host->emit(context, batch);
}

static void stop(batchrun_context *context)
{
    match_worker *const worker = context->worker;
    matcher_free(&worker->search);
    fields_free_picker(&worker->picker);
}

const batchrun_component match_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "match",
    .help = "Keeps the records whose field matches a pattern",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(match_config),
    .worker_size = sizeof(match_worker),
    .check = check,
    .start = start,
    .process = process,
    .stop = stop,
};
