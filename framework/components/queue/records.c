/* An item as a record: its payload's fields, and the hidden `_key` and `_attempt`. */
#include "components/queue/reader.h"

#include "components/records/fields.h"

#include <inttypes.h>

#define TEXTS_TOGETHER 256

static const batchrun_column payload_column = {"payload", BATCHRUN_COLUMN_TEXT, .hidden = false};
static const batchrun_column own_columns[] = {
    {"_key", BATCHRUN_COLUMN_TEXT, .hidden = true},
    {"_attempt", BATCHRUN_COLUMN_INT, .hidden = true},
};

bool queue_records_check(batchrun_context *context)
{
    queue_reader_state *const self = context->state;
    const bool json = self->format == PAYLOAD_JSON;
    if (!json && self->columns.columns.count)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, "leave out one of them",
                                   "`columns` does not go with format: text");
    if (json && !json_plan_check(context, &self->plan, &self->columns))
        return false;
    batchrun_schema schema =
        json ? self->plan.schema
             : (batchrun_schema){&payload_column, 1, .others = BATCHRUN_OTHERS_NONE};
    batchrun_column *const columns =
        context->host->allocate(context, schema.count * sizeof *columns + sizeof own_columns);
    for (size_t i = 0; i < schema.count; i++)
        columns[i] = schema.columns[i];
    memcpy(columns + schema.count, own_columns, sizeof own_columns);
    schema.columns = columns;
    schema.count += COUNT_OF(own_columns);
    context->host->declare_schema(context, &schema);
    context->host->need_memory(context, 0, json ? JSON_BATCHER_MEMORY : 0);
    return true;
}

static batchrun_value text_value(batchrun_slice text)
{
    return value_of_text(BATCHRUN_VALUE_TEXT, text.data, text.size);
}

static bool emit_with_own_fields(batchrun_context *context, batchrun_batch *batch)
{
    queue_reader_worker *const worker = context->worker;
    batchrun_value *values =
        (void *)buffer_reserve(&worker->values, 2 * batch->count * sizeof *values);
    for (size_t i = 0; i < batch->count; i++) {
        const queue_item *const item = &worker->held->taken.items[batch->origins[i].number];
        values[i] = text_value(item->key);
        values[batch->count + i] =
            (batchrun_value){.integer = item->failures + 1, .kind = BATCHRUN_VALUE_INTEGER};
    }
    worker->fields.size = 0;
    buffer_add(&worker->fields, batch->fields, batch->field_count * sizeof *batch->fields);
    for (size_t i = 0; i < COUNT_OF(own_columns); i++, values += batch->count)
        if (fields_find(batch, own_columns[i].name) < 0)
            buffer_add(&worker->fields, &(batchrun_field){own_columns[i].name, values, true},
                       sizeof(batchrun_field));
    batchrun_batch wider = *batch;
    wider.fields = (void *)worker->fields.data;
    wider.field_count = worker->fields.size / sizeof *wider.fields;
    return context->host->emit(context, &wider);
}

static batchrun_origin origin_of(const parcel *held, size_t index)
{
    const batchrun_slice key = held->taken.items[index].key;
    return (batchrun_origin){key.data, (uint32_t)key.size, (uint32_t)index};
}

static bool is_dying(const parcel *held, size_t index)
{
    return held->taken.items[index].flags & ITEM_DYING;
}

static bool emit_objects(batchrun_context *context, const parcel *held)
{
    const queue_reader_state *const self = context->state;
    json_batcher *const batcher = &((queue_reader_worker *)context->worker)->batcher;
    json_batcher_begin(batcher, context, &self->plan);
    batcher->emit = emit_with_own_fields;
    for (size_t i = 0; i < held->taken.count; i++)
        if (!is_dying(held, i) &&
            !json_batcher_add(batcher, held->taken.items[i].payload, origin_of(held, i)))
            return false;
    return json_batcher_flush(batcher);
}

static bool emit_texts(batchrun_context *context, const parcel *held)
{
    batchrun_value values[TEXTS_TOGETHER];
    batchrun_origin origins[TEXTS_TOGETHER];
    batchrun_field field = {payload_column.name, values, false};
    for (size_t next = 0; next < held->taken.count;) {
        batchrun_batch batch = {.field_count = 1, .fields = &field, .origins = origins};
        for (; next < held->taken.count && batch.count < TEXTS_TOGETHER; next++) {
            values[batch.count] = text_value(held->taken.items[next].payload);
            origins[batch.count] = origin_of(held, next);
            batch.count += !is_dying(held, next);
        }
        if (batch.count && !emit_with_own_fields(context, &batch))
            return false;
    }
    return true;
}

/* The item dies whatever the handler says, since nothing is left to try. */
static bool announce_death(batchrun_context *context, const queue_item *item)
{
    queue_reader_state *const self = context->state;
    arena pool = {0};
    const char *const names[] = {"BATCHRUN_KEY", "BATCHRUN_ATTEMPT", "BATCHRUN_ERROR"};
    const char *const values[] = {arena_copy(&pool, item->key.data, item->key.size),
                                  arena_format(&pool, "%" PRId64, item->failures),
                                  item->last_error};
    char *const line = arena_copy(&pool, item->payload.data, item->payload.size);
    line[item->payload.size] = '\n';
    const batchrun_program call = {.environment = {names, values, COUNT_OF(names)},
                                   .input = {line, item->payload.size + 1}};
    batchrun_program_end end;
    const bool ran = program_run(context, &self->on_failure, call, &end);
    self->failed_announcements += ran && !self->on_failure.succeeds[end.exit_code];
    arena_free(&pool);
    return ran;
}

static bool announce_deaths(batchrun_context *context, parcel *held)
{
    const queue_reader_state *const self = context->state;
    for (size_t i = 0; i < held->taken.count; i++) {
        if (!is_dying(held, i) || (held->failures && held->failures[i].reason))
            continue;
        if (self->feed && self->policy.announces && !announce_death(context, &held->taken.items[i]))
            return false;
        parcel_fail(held, i, "", true);
    }
    return true;
}

bool queue_records_parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    (void)chunk;
    const queue_reader_state *const self = context->state;
    parcel *const held = ((queue_reader_worker *)context->worker)->held;
    return !held || (announce_deaths(context, held) &&
                     (self->format == PAYLOAD_JSON ? emit_objects : emit_texts)(context, held));
}
