/* Keeps the records whose field matches a pattern.
 *
 * A span is searched as a whole with the pattern's sieve. Only around a hit are the edges of a
 * record found, and the pattern then judges that record alone. What is kept goes on as spans. */
#include "base/text.h"
#include "components/components.h"
#include "components/processors/match_sieve.h"
#include "components/records/matcher.h"
#include "components/records/sole_field.h"
#include "components/records/span.h"
#include "components/records/value.h"

#include <string.h>

#define FIELD_HINT "name the one to search with `field`"
#define EFFORT_HINT "avoid a repeat inside a repeat, as in (a+)+, or make it possessive: (a+)++"

typedef struct {
    const char *pattern, *field;
    bool invert, ignore_case;
    span_format format;
    batchrun_slice sieve; /* empty if there is none */
    bool sieve_is_literal;
    bool sieve_decides; /* it is a literal, and the whole pattern */
} match_config;

typedef struct {
    matcher search;
    matcher sieve; /* zeroed if there is none, or it is a literal */
    buffer mended;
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
    const unsigned how = self->ignore_case ? MATCHER_IGNORE_CASE : 0;
    error err;
    return matcher_compile(search, pattern, how, &err) ||
           context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "put \\ before a character such as ( [ * or ? to match it as it is",
                               "the pattern %s is not valid: %s", value_quote(pattern).text,
                               err.message);
}

static void plan_sieve(batchrun_context *context)
{
    match_config *const self = context->state;
    arena pool = {0};
    const char *const sieve = match_sieve(&pool, self->pattern, self->ignore_case);
    if (sieve) {
        const size_t size = strlen(sieve);
        self->sieve =
            (batchrun_slice){memcpy(context->host->allocate(context, size), sieve, size), size};
        self->sieve_is_literal = !strpbrk(sieve, "\\[(|");
        self->sieve_decides = self->sieve_is_literal && !strcmp(sieve, self->pattern);
    }
    arena_free(&pool);
}

static bool check(batchrun_context *context)
{
    match_config *const self = context->state;
    self->format = span_format_for(context->schema->delimiter);
    context->host->need_memory(context, 0, 2 * MATCHER_MEMORY);
    matcher trial = {0};
    const bool valid = compile(context, &trial);
    matcher_free(&trial);
    if (valid)
        plan_sieve(context);
    return valid && sole_field_check(context, self->field, FIELD_HINT);
}

static bool start(batchrun_context *context)
{
    const match_config *const self = context->state;
    match_worker *const worker = context->worker;
    error unused; /* a sieve that is too large is done without */
    if (self->sieve.size && !self->sieve_is_literal)
        matcher_compile(&worker->sieve, self->sieve, MATCHER_BYTES, &unused);
    return compile(context, &worker->search);
}

/* No place before this one lies in a record that matches. The text's size if none does. */
static size_t first_hit(const batchrun_context *context, batchrun_slice text)
{
    const match_config *const self = context->state;
    const match_worker *const worker = context->worker;
    if (self->sieve_is_literal)
        return text_find(self->format.level, text, self->sieve);
    const matcher_verdict verdict =
        worker->sieve.code ? matcher_search(&worker->sieve, text) : MATCHER_GAVE_UP;
    if (verdict == MATCHER_ABSENT)
        return text.size;
    return verdict == MATCHER_FOUND ? matcher_place(&worker->sieve) : 0;
}

/* The copy has the padding that the spelling of a number lacks. */
static bool sieve_rules_out(batchrun_context *context, batchrun_slice text)
{
    if (!text.size)
        return false;
    text.data = memcpy(context->host->scratch(context, text.size), text.data, text.size);
    return first_hit(context, text) == text.size;
}

static batchrun_fate judge(batchrun_context *context, batchrun_slice text,
                           const batchrun_origin *origin)
{
    const match_config *const self = context->state;
    match_worker *const worker = context->worker;
    const matcher_verdict verdict = matcher_search(
        &worker->search,
        self->format.lines ? text : text_mend_utf8(self->format.level, text, &worker->mended));
    /* One that the sieve might have spared the search is never bad, wherever chunks fall. */
    if (verdict != MATCHER_GAVE_UP || sieve_rules_out(context, text))
        return (verdict == MATCHER_FOUND) == self->invert ? BATCHRUN_DROPPED : BATCHRUN_KEPT;
    context->host->reject(context, origin, EFFORT_HINT,
                          "the pattern needs too much work or memory on %s",
                          value_quote(text).text);
    return BATCHRUN_REJECTED;
}

static bool process_fields(batchrun_context *context, batchrun_batch *batch)
{
    const match_config *const self = context->state;
    match_worker *const worker = context->worker;
    const batchrun_value *values = NULL;
    if (!sole_field_pick(context, &worker->picker, batch, &self->field, FIELD_HINT, &values))
        return false;
    for (size_t i = 0; values && i < batch->count; i++) {
        value_spelling room;
        batch->fates[i] = (uint8_t)judge(context, value_text(&values[i], &room),
                                         batch->origins ? &batch->origins[i] : NULL);
    }
    return context->host->emit(context, batch);
}

/* Neighbouring records that are kept, and not yet emitted. */
typedef struct {
    batchrun_batch run;
    size_t others; /* records that were emitted or rejected */
} kept_records;

static bool emit_run(batchrun_context *context, kept_records *kept)
{
    batchrun_batch run = kept->run;
    kept->others += run.count;
    kept->run = (batchrun_batch){0};
    return !run.count || context->host->emit(context, &run);
}

static bool keep(batchrun_context *context, kept_records *kept, batchrun_slice records,
                 size_t count)
{
    batchrun_slice *const span = &kept->run.span;
    if (span->size && span->data + span->size != records.data && !emit_run(context, kept))
        return false;
    *span = (batchrun_slice){span->size ? span->data : records.data, span->size + records.size};
    kept->run.count += count;
    return true;
}

/* `hit` is where the sieve was found, in the record or its delimiter. */
static batchrun_fate judge_hit(batchrun_context *context, batchrun_slice record, const char *hit)
{
    const match_config *const self = context->state;
    if (self->sieve_decides && hit + self->sieve.size <= record.data + record.size)
        return self->invert ? BATCHRUN_DROPPED : BATCHRUN_KEPT;
    return judge(context, record, &(batchrun_origin){record.data, (uint32_t)record.size, 0});
}

static bool process_span(batchrun_context *context, const batchrun_batch *batch)
{
    const match_config *const self = context->state;
    kept_records kept = {0};
    for (batchrun_slice rest = batch->span; rest.size;) {
        batchrun_slice missed = {rest.data, first_hit(context, rest)};
        const char *const hit = missed.data + missed.size;
        if (missed.size < rest.size)
            missed.size = span_whole(&self->format, missed);
        if (self->invert && missed.size &&
            !keep(context, &kept, missed, span_count(&self->format, missed)))
            return false;
        rest = (batchrun_slice){rest.data + missed.size, rest.size - missed.size};
        if (!rest.size)
            break;
        const batchrun_slice record = span_next(&self->format, &rest);
        const batchrun_fate fate = judge_hit(context, record, hit);
        kept.others += fate == BATCHRUN_REJECTED;
        if (fate == BATCHRUN_KEPT &&
            !keep(context, &kept, (batchrun_slice){record.data, (size_t)(rest.data - record.data)},
                  1))
            return false;
    }
    context->host->count_filtered(context, batch->count - kept.others - kept.run.count);
    return emit_run(context, &kept);
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const match_config *const self = context->state;
    if (!batch->span.size)
        return process_fields(context, batch);
    if (context->spans_wanted || !self->format.lines)
        return process_span(context, batch);
    return span_split(context, &self->format, batch->span, "line", process_fields);
}

static void stop(batchrun_context *context)
{
    match_worker *const worker = context->worker;
    matcher_free(&worker->search);
    matcher_free(&worker->sieve);
    buffer_free(&worker->mended);
    fields_free_picker(&worker->picker);
}

const batchrun_component match_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "match",
    .help = "Keeps the records whose field matches a pattern",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_TAKES_SPANS | BATCHRUN_TAKES_BYTES,
    .options = options,
    .state_size = sizeof(match_config),
    .worker_size = sizeof(match_worker),
    .check = check,
    .start = start,
    .process = process,
    .stop = stop,
};
