/* A record is first matched against the shape of the one before it. Only if that fails is it
 * scanned in full, which either finds its fault or gives a new shape that it is sure to match. The
 * batch goes on if the new shape differs only in its spacing. */
#include "components/json/batcher.h"

#define WHOLE_LINES "each line must be a whole object; a document needs the reader `json`"

static const json_plan no_plan;

void json_batcher_begin(json_batcher *batcher, batchrun_context *context, const json_plan *plan)
{
    batcher->context = context;
    batcher->plan = plan ?: &no_plan;
    batcher->table.batch.count = 0;
    json_scanner_clear(&batcher->scanner);
}

bool json_batcher_flush(json_batcher *batcher)
{
    batchrun_batch batch = batcher->table.batch;
    if (!batch.count)
        return true;
    batcher->table.batch.count = 0;
    batchrun_column_type *const types =
        (batchrun_column_type *)buffer_reserve(&batcher->types, batch.field_count * sizeof *types);
    json_shape_describe(&batcher->shape, batch.fields, types);
    for (size_t i = 0; i < batch.field_count; i++)
        if (types[i] != BATCHRUN_COLUMN_ANY || batcher->plan->has_nulls)
            columns_convert(batcher->context, batcher->plan->rules, &batch, i, types[i]);
    return (batcher->emit ?: batcher->context->host->emit)(batcher->context, &batch);
}

static bool reject_invalid(json_batcher *batcher, batchrun_slice text,
                           const batchrun_origin *origin)
{
    if (batcher->vet && !batcher->vet(batcher->context, text))
        return false;
    const json_scanner *const scanner = &batcher->scanner;
    const json_member *const members = (const json_member *)batcher->members.data;
    const size_t count = batcher->members.size / sizeof *members;
    const bool in_value = count && !members[count - 1].value.size;
    const batchrun_slice rest = {scanner->fault.at,
                                 (size_t)(text.data + text.size - scanner->fault.at)};
    const value_quotation key = value_quote(in_value ? members[count - 1].key : rest);
    const value_quotation found = value_quote(scanner->repeated.data ? scanner->repeated : rest);
    batcher->context->host->reject(batcher->context, origin, rest.size ? NULL : WHOLE_LINES,
                                   "%s%s%s%s%s%s", in_value ? "column " : "",
                                   in_value ? key.text : "", in_value ? ": " : "",
                                   scanner->fault.problem, scanner->repeated.data ? ": " : ", at ",
                                   rest.size ? found.text : "the end of the record");
    return true;
}

/* Sets `next_shape` to that of the record just scanned, or rejects the record. */
static bool learn(json_batcher *batcher, batchrun_slice text, const batchrun_origin *origin)
{
    const char *const ambiguous =
        json_shape_learn(&batcher->next_shape, &batcher->shape, batcher->plan, &batcher->scanner,
                         text, &batcher->members);
    if (ambiguous)
        batcher->context->host->reject(batcher->context, origin,
                                       "declare the column exactly as the file spells it",
                                       "two keys could be the column \"%s\"", ambiguous);
    return !ambiguous;
}

static bool adopt_next_shape(json_batcher *batcher)
{
    const json_shape next = batcher->next_shape;
    if (!json_shape_same_fields(&batcher->shape, &next)) {
        if (!json_batcher_flush(batcher))
            return false;
        builder_reset(&batcher->table, next.field_count);
    }
    batcher->next_shape = batcher->shape;
    batcher->shape = next;
    return true;
}

bool json_batcher_add(json_batcher *batcher, batchrun_slice text, batchrun_origin origin)
{
    batch_builder *const table = &batcher->table;
    while (!table->capacity || !json_shape_match(&batcher->shape, &batcher->scanner, text,
                                                 builder_next(table, text), table->capacity)) {
        if (!json_scan_record(&batcher->scanner, text, &batcher->members))
            return reject_invalid(batcher, text, &origin);
        if (!learn(batcher, text, &origin))
            return true;
        if (!adopt_next_shape(batcher))
            return false;
    }
    table->origins[table->batch.count++] = origin;
    if (table->batch.count < table->capacity)
        return true;
    const bool ok = json_batcher_flush(batcher);
    json_scanner_clear(&batcher->scanner);
    return ok;
}

bool json_batcher_add_lines(json_batcher *batcher, batchrun_slice text,
                            const batchrun_origin *origin)
{
    const char *const end = text.data + text.size;
    for (const char *at = text.data, *next = NULL; at < end; at = next) {
        const char *const line_feed = memchr(at, '\n', (size_t)(end - at));
        next = line_feed ? line_feed + 1 : end;
        if (json_skip_space(at, next) == next)
            continue;
        size_t size = (size_t)((line_feed ?: end) - at);
        size -= at[size - 1] == '\r';
        const batchrun_origin own = {.text = at, .size = (uint32_t)size};
        if (!json_batcher_add(batcher, (batchrun_slice){at, size}, origin ? *origin : own))
            return false;
    }
    return true;
}

void json_batcher_free(json_batcher *batcher)
{
    buffer_free(&batcher->members);
    buffer_free(&batcher->types);
    builder_free(&batcher->table);
    json_shape_free(&batcher->shape);
    json_shape_free(&batcher->next_shape);
    json_scanner_free(&batcher->scanner);
}
