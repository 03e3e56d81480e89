/* Sets fields to the values of expressions, one after another. */

#include "components/components.h"
#include "components/expression/evaluator.h"
#include "components/records/fields.h"

typedef struct {
    batchrun_pairs fields;
    expression_set expressions;
} map_state;

typedef struct {
    evaluator evaluating;
    buffer fields;
    buffer places; /* a ptrdiff_t for each mapped field: where it is in batches of `shape`, or -1 */
    uint64_t shape;
} map_worker;

static const batchrun_option options[] = {
    {"fields", BATCHRUN_PAIRS, offsetof(map_state, fields), .required = true,
     .references = BATCHRUN_SQL, .help = "Fields to add or replace, and their SQL expressions"},
    EXPRESSION_LOOKUP_OPTION(offsetof(map_state, expressions)),
    {0},
};

static bool check(batchrun_context *context)
{
    map_state *const state = context->state;
    const batchrun_pairs fields = state->fields;
    if (!expression_set_begin(context, &state->expressions, fields.count))
        return false;
    batchrun_schema schema = *context->schema;
    batchrun_column *const columns =
        context->host->allocate(context, (schema.count + fields.count) * sizeof *columns);
    for (size_t i = 0; i < schema.count; i++)
        columns[i] = schema.columns[i];
    schema.columns = columns;
    for (size_t i = 0; i < fields.count; i++) {
        const expression *const item =
            expression_set_add(context, &state->expressions, "field", fields.names[i],
                               fields.values[i], false, &schema);
        if (!item)
            return false;
        const batchrun_column *const old = fields_find_column(&schema, fields.names[i]);
        columns[old ? (size_t)(old - columns) : schema.count++] =
            (batchrun_column){.name = fields.names[i], .type = item->tree->type};
    }
    context->host->declare_schema(context, &schema);
    return true;
}

static bool open_map(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    return expression_set_open(context, &((map_state *)context->state)->expressions);
}

static bool start(batchrun_context *context)
{
    map_worker *const worker = context->worker;
    evaluator_start(&worker->evaluating, &((const map_state *)context->state)->expressions);
    return true;
}

/* The field of that name, added if need be. Fields are asked for in order. */
static batchrun_field *place_field(map_worker *worker, batchrun_batch *mapped, size_t number,
                                   const char *name)
{
    if (worker->places.size <= number * sizeof(ptrdiff_t)) {
        const ptrdiff_t found = fields_find(mapped, name);
        buffer_add(&worker->places, &found, sizeof found);
    }
    const ptrdiff_t place = ((const ptrdiff_t *)(void *)worker->places.data)[number];
    return &mapped->fields[place >= 0 ? (size_t)place : mapped->field_count++];
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const batchrun_pairs fields = ((const map_state *)context->state)->fields;
    map_worker *const worker = context->worker;
    if (worker->shape != batch->shape)
        worker->places.size = 0;
    worker->shape = batch->shape;
    batchrun_batch mapped = *batch;
    mapped.fields = (void *)buffer_reserve(&worker->fields, (batch->field_count + fields.count) *
                                                                sizeof(batchrun_field));
    for (size_t i = 0; i < batch->field_count; i++)
        mapped.fields[i] = batch->fields[i];
    for (size_t i = 0; i < fields.count; i++) {
        batchrun_field field = {.name = fields.names[i]};
        if (!evaluator_compute(context, &worker->evaluating, i, &mapped, &field.values))
            return false;
        *place_field(worker, &mapped, i, field.name) = field;
    }
    return context->host->emit(context, &mapped);
}

static void stop(batchrun_context *context)
{
    map_worker *const worker = context->worker;
    evaluator_stop(&worker->evaluating);
    buffer_free(&worker->fields);
    buffer_free(&worker->places);
}

const batchrun_component map_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "map",
    .help = "Adds or replaces fields with the values of SQL expressions",
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(map_state),
    .worker_size = sizeof(map_worker),
    .check = check,
    .open = open_map,
    .start = start,
    .process = process,
    .stop = stop,
};
