/* Rejects the records that break a rule. */

#include "components/components.h"
#include "components/expression/evaluator.h"

typedef struct {
    batchrun_pairs rules;
    expression_set expressions;
} validate_state;

static const batchrun_option options[] = {
    {"rules", BATCHRUN_PAIRS, offsetof(validate_state, rules), .required = true,
     .references = BATCHRUN_SQL, .help = "Names, and the SQL conditions that a record must meet"},
    EXPRESSION_LOOKUP_OPTION(offsetof(validate_state, expressions)),
    {0},
};

static bool check(batchrun_context *context)
{
    validate_state *const state = context->state;
    const batchrun_pairs rules = state->rules;
    if (!expression_set_begin(context, &state->expressions, rules.count))
        return false;
    for (size_t i = 0; i < rules.count; i++)
        if (!expression_set_add(context, &state->expressions, "rule", rules.names[i],
                                rules.values[i], true, context->schema))
            return false;
    return true;
}

static bool open_validate(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    return expression_set_open(context, &((validate_state *)context->state)->expressions);
}

static bool start(batchrun_context *context)
{
    evaluator_start(context->worker, &((const validate_state *)context->state)->expressions);
    return true;
}

static void reject_dropped(batchrun_context *context, size_t rule, batchrun_batch *batch)
{
    uint8_t *const end = batch->fates + batch->count;
    for (uint8_t *fate = batch->fates;
         fate < end && (fate = memchr(fate, BATCHRUN_DROPPED, (size_t)(end - fate))); fate++) {
        *fate = BATCHRUN_KEPT;
        evaluator_reject(context, context->worker, rule, batch, (size_t)(fate - batch->fates), NULL,
                         "not met");
    }
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const validate_state *const state = context->state;
    for (size_t rule = 0; rule < state->rules.count; rule++) {
        if (!evaluator_narrow(context, context->worker, rule, batch))
            return false;
        reject_dropped(context, rule, batch);
    }
    return context->host->emit(context, batch);
}

static void stop(batchrun_context *context)
{
    evaluator_stop(context->worker);
}

const batchrun_component validate_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "validate",
    .help = "Rejects the records for which a named SQL condition is false or null",
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(validate_state),
    .worker_size = sizeof(evaluator),
    .check = check,
    .open = open_validate,
    .start = start,
    .process = process,
    .stop = stop,
};
