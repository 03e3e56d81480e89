/* Keeps, orders and renames fields, or drops some. No value is copied. */

#include "base/buffer.h"
#include "components/components.h"
#include "components/expression/source_fields.h"
#include "components/records/fields.h"

typedef struct {
    batchrun_pairs fields;
    batchrun_list drop;
    batchrun_list picked;            /* the fields to find in each batch */
    const batchrun_column **sources; /* for each of `fields`: _file or _line, or NULL if picked */
} select_state;

typedef struct {
    field_picker picker;
    buffer fields;
    buffer dropped; /* a bool for each field of batches of `shape` */
    uint64_t shape;
} select_worker;

static const batchrun_option options[] = {
    {"fields", BATCHRUN_PAIRS, offsetof(select_state, fields),
     .help = "The fields to keep, in order: each a name, or `new: old` to rename it"},
    {"drop", BATCHRUN_TEXTS, offsetof(select_state, drop),
     .help = "The fields to remove, in place of `fields`"},
    {0},
};

static bool is_dropped(const select_state *state, const char *name)
{
    for (size_t i = 0; i < state->drop.count; i++)
        if (strcmp(state->drop.items[i], name) == 0)
            return true;
    return false;
}

static bool check_dropped(batchrun_context *context, select_state *state)
{
    const batchrun_schema *const given = context->schema;
    for (size_t i = 0; i < state->drop.count; i++) {
        if (!fields_check_name(context, state->drop.items[i]))
            return false;
        const batchrun_column *const column = fields_find_column(given, state->drop.items[i]);
        if (column ? column->hidden : source_fields_column(state->drop.items[i]) != NULL)
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "drop the field that holds it, or list the parts to keep "
                                       "in `fields`",
                                       "\"%s\" is not written by itself, so it cannot be dropped",
                                       state->drop.items[i]);
    }
    batchrun_column *const columns =
        context->host->allocate(context, given->count * sizeof *columns);
    batchrun_schema schema = {columns, 0, .others = given->others};
    for (size_t i = 0; i < given->count; i++)
        if (!is_dropped(state, given->columns[i].name))
            columns[schema.count++] = given->columns[i];
    state->picked = state->drop;
    context->host->declare_schema(context, &schema);
    return true;
}

static batchrun_column describe(const batchrun_schema *given, const batchrun_column *old,
                                const char *name)
{
    return (batchrun_column){.name = name,
                             .type = old ? old->type : BATCHRUN_COLUMN_ANY,
                             .undeclared = old ? old->undeclared
                                               : given->others == BATCHRUN_OTHERS_UNDECLARED};
}

static bool check_kept(batchrun_context *context, select_state *state)
{
    const batchrun_host *const host = context->host;
    const batchrun_pairs fields = state->fields;
    batchrun_column *const columns = host->allocate(context, fields.count * sizeof *columns);
    const char **const picked = host->allocate(context, fields.count * sizeof *picked);
    state->sources = host->allocate(context, fields.count * sizeof *state->sources);
    state->picked.items = picked;
    batchrun_schema schema = {columns, 0, .others = BATCHRUN_OTHERS_NONE};
    for (size_t i = 0; i < fields.count; i++) {
        const char *const name = fields.names[i];
        const char *const old = fields.values[i][0] ? fields.values[i] : name;
        const batchrun_column *const column = fields_find_column(context->schema, old);
        state->sources[i] = column ? NULL : source_fields_column(old);
        if (!state->sources[i]) {
            if (!fields_check_name(context, old))
                return false;
            picked[state->picked.count++] = old;
        }
        columns[schema.count++] = describe(context->schema, column ?: state->sources[i], name);
    }
    host->declare_schema(context, &schema);
    return true;
}

static bool check(batchrun_context *context)
{
    select_state *const state = context->state;
    if (!state->fields.count == !state->drop.count)
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "list the fields to keep, or those to remove",
                                   "select needs either `fields` or `drop`");
    return state->drop.count ? check_dropped(context, state) : check_kept(context, state);
}

static void drop_fields(const select_state *state, select_worker *worker,
                        const batchrun_batch *batch)
{
    if (worker->shape != batch->shape || worker->dropped.size != batch->field_count) {
        worker->shape = batch->shape;
        worker->dropped.size = 0;
        for (size_t i = 0; i < batch->field_count; i++)
            buffer_add(&worker->dropped, &(bool){is_dropped(state, batch->fields[i].name)}, 1);
    }
    for (size_t i = 0; i < batch->field_count; i++)
        if (!worker->dropped.data[i])
            buffer_add(&worker->fields, &batch->fields[i], sizeof batch->fields[i]);
}

static void keep_fields(batchrun_context *context, const batchrun_batch *batch,
                        batchrun_value *const *picked)
{
    const select_state *const state = context->state;
    select_worker *const worker = context->worker;
    for (size_t i = 0; i < state->fields.count; i++) {
        const batchrun_column *const source = state->sources[i];
        const batchrun_field field = {
            .name = state->fields.names[i],
            .values = source ? source_fields_values(context, batch, source) : *picked++};
        buffer_add(&worker->fields, &field, sizeof field);
    }
}

/* Names to drop are picked too, so that a mistyped one does not let its field through. */
static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const select_state *const state = context->state;
    select_worker *const worker = context->worker;
    batchrun_value *const *const picked =
        fields_pick(context, &worker->picker, batch, state->picked, false);
    if (!picked)
        return true;
    worker->fields.size = 0;
    if (state->drop.count)
        drop_fields(state, worker, batch);
    else
        keep_fields(context, batch, picked);
    batchrun_batch selected = *batch;
    selected.fields = (void *)worker->fields.data;
    selected.field_count = worker->fields.size / sizeof *selected.fields;
    return context->host->emit(context, &selected);
}

static void stop(batchrun_context *context)
{
    select_worker *const worker = context->worker;
    fields_free_picker(&worker->picker);
    buffer_free(&worker->fields);
    buffer_free(&worker->dropped);
}

const batchrun_component select_processor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_PROCESSOR,
    .type = "select",
    .help = "Keeps, orders and renames fields, or drops some",
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(select_state),
    .worker_size = sizeof(select_worker),
    .check = check,
    .process = process,
    .stop = stop,
};
