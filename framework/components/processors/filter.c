/* Keeps the records for which an expression is true. */

#include "components/components.h"
#include "components/expression/evaluator.h"

typedef struct {
    const char *where;
    expression_set expressions;
} filter_state;

static const batchrun_option options[] = {
    {"where", BATCHRUN_TEXT, offsetof(filter_state, where), .required = true,
     .references = BATCHRUN_SQL, .help = "SQL condition that a record must meet"},
    EXPRESSION_LOOKUP_OPTION(offsetof(filter_state, expressions)),
    {0},
};

static bool check(batchrun_context *context)
{
    filter_state *const state = context->state;
    return expression_set_begin(context, &state->expressions, 1) &&
           expression_set_add(context, &state->expressions, "where", NULL, state->where, true,
                              context->schema);
}

static bool open_filter(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    return expression_set_open(context, &((filter_state *)context->state)->expressions);
}

static bool start(batchrun_context *context)
{
    evaluator_start(context->worker, &((const filter_state *)context->state)->expressions);
    return true;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    return evaluator_narrow(context, context->worker, 0, batch) &&
           context->host->emit(context, batch);
}

static void stop(batchrun_context *context)
{
    evaluator_stop(context->worker);
}

const batchrun_component filter_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "filter",
    .help = "Keeps the records for which a SQL condition is true",
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(filter_state),
    .worker_size = sizeof(evaluator),
    .check = check,
    .open = open_filter,
    .start = start,
    .process = process,
    .stop = stop,
};
