/* A record is first matched against the shape of the one before it. Only if that fails is it
 * scanned in full, which either finds its fault or gives a new shape that it is sure to match. The
 * batch goes on if the new shape differs only in its spacing. */
#include "components/json/batcher.h"

#include "base/memory.h"

#define MOST_RECORDS 1020 /* not a power of two, so that the fields use different cache sets */
#define MOST_VALUES 12000

static const json_plan no_plan;

void json_batcher_begin(json_batcher *batcher, batchrun_context *context, const json_plan *plan)
{
    batcher->context = context;
    batcher->plan = plan ? plan : &no_plan;
    batcher->count = 0;
    buffer_reserve(&batcher->origins, MOST_RECORDS * sizeof(batchrun_origin));
    buffer_reserve(&batcher->fates, MOST_RECORDS);
    buffer_reserve(&batcher->values, 0);
    json_scanner_clear(&batcher->scanner);
}

static batchrun_value *values_of(const json_batcher *batcher)
{
    return (batchrun_value *)batcher->values.data;
}

bool json_batcher_flush(json_batcher *batcher)
{
    if (!batcher->count)
        return true;
    const size_t width = batcher->shape.field_count;
    batchrun_batch batch = {
        .count = batcher->count,
        .field_count = width,
        .fields = (batchrun_field *)buffer_reserve(&batcher->fields, width * sizeof *batch.fields),
        .origins = (const batchrun_origin *)batcher->origins.data,
        .fates = memset(batcher->fates.data, BATCHRUN_KEPT, batcher->count),
    };
    batchrun_column_type *const types =
        (batchrun_column_type *)buffer_reserve(&batcher->types, width * sizeof *types);
    json_shape_describe(&batcher->shape, batch.fields, types);
    for (size_t i = 0; i < width; i++) {
        batch.fields[i].values = values_of(batcher) + i * batcher->capacity;
        if (types[i] != BATCHRUN_COLUMN_ANY || batcher->plan->has_nulls)
            columns_convert(batcher->context, batcher->plan->rules, &batch, i, types[i]);
    }
    batcher->count = 0;
    return batcher->context->host->emit(batcher->context, &batch);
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
    batcher->context->host->reject(
        batcher->context, origin, NULL, "%s%s%s%s%s%s", in_value ? "column " : "",
        in_value ? key.text : "", in_value ? ": " : "", scanner->fault.problem,
        scanner->repeated.data ? ": " : ", at ", rest.size ? found.text : "the end of the record");
    return true;
}

/* Sets `next_shape` to that of the record just scanned, or rejects the record. */
static bool learn(json_batcher *batcher, batchrun_slice text, const batchrun_origin *origin)
{
    const char *const ambiguous = json_shape_learn(&batcher->next_shape, batcher->plan,
                                                   &batcher->scanner, text, &batcher->members);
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
        batcher->capacity = size_min(MOST_RECORDS, MOST_VALUES / (next.field_count + 1) | 1);
        buffer_reserve(&batcher->values,
                       next.field_count * batcher->capacity * sizeof(batchrun_value));
    }
    batcher->next_shape = batcher->shape;
    batcher->shape = next;
    return true;
}

static bool match(json_batcher *batcher, batchrun_slice text)
{
    return json_shape_match(&batcher->shape, &batcher->scanner, text,
                            values_of(batcher) + batcher->count, batcher->capacity);
}

bool json_batcher_add(json_batcher *batcher, batchrun_slice text, batchrun_origin origin)
{
    while (!match(batcher, text)) {
        if (!json_scan_record(&batcher->scanner, text, &batcher->members))
            return reject_invalid(batcher, text, &origin);
        if (!learn(batcher, text, &origin))
            return true;
        if (!adopt_next_shape(batcher))
            return false;
    }
    ((batchrun_origin *)batcher->origins.data)[batcher->count++] = origin;
    if (batcher->count < batcher->capacity)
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
        size_t size = (size_t)((line_feed ? line_feed : end) - at);
        size -= at[size - 1] == '\r';
        const batchrun_origin own = {.text = at, .size = (uint32_t)size};
        if (!json_batcher_add(batcher, (batchrun_slice){at, size}, origin ? *origin : own))
            return false;
    }
    return true;
}

void json_batcher_free(json_batcher *batcher)
{
    buffer *const buffers[] = {&batcher->members, &batcher->values,  &batcher->fields,
                               &batcher->types,   &batcher->origins, &batcher->fates};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    json_shape_free(&batcher->shape);
    json_shape_free(&batcher->next_shape);
    json_scanner_free(&batcher->scanner);
}
