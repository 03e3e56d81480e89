#include "components/records/fields.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/slice.h"
#include "components/records/value.h"
#include "spec/nearest.h"

#include <stdio.h>
#include <stdlib.h>

#define RECENT_SHAPES 16

/* Where the names are in batches of one shape. */
typedef struct {
    uint64_t shape;
    ptrdiff_t *places;  /* for each name, or -1; NULL while the entry is unused */
    ptrdiff_t lacking;  /* the first name that must be there and is not, or -1 */
    ptrdiff_t unwanted; /* the first field that must not be there, or -1 */
} shape_entry;

struct field_lookup {
    shape_entry entries[RECENT_SHAPES];
    size_t oldest;
    batchrun_value **picked;
    batchrun_value *nulls;
    size_t null_count;
};

typedef struct {
    batchrun_list names;
    bool exhaustive;
    bool all_optional;
} pick_rule;

ptrdiff_t fields_find(const batchrun_batch *batch, const char *name)
{
    for (size_t i = 0; i < batch->field_count; i++)
        if (strcmp(batch->fields[i].name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

const batchrun_column *fields_find_column(const batchrun_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return &schema->columns[i];
    return NULL;
}

size_t fields_count_visible(const batchrun_batch *batch)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->field_count; i++)
        count += !batch->fields[i].hidden;
    return count;
}

bool fields_check_name(batchrun_context *context, const char *name)
{
    const batchrun_schema *const schema = context->schema;
    if (fields_find_column(schema, name))
        return true;
    if (schema->others != BATCHRUN_OTHERS_NONE) {
        context->host->want_field(context, name);
        return true;
    }
    nearest search = {.typed = name};
    for (size_t i = 0; i < schema->count; i++)
        nearest_offer(&search, schema->columns[i].name);
    arena pool = {0};
    context->host->fail(context, BATCHRUN_BAD_OPTION, nearest_hint(&pool, &search),
                        "the records have no field \"%s\"", name);
    arena_free(&pool);
    return false;
}

void fields_reject(batchrun_context *context, batchrun_batch *batch, size_t index, const char *hint,
                   const char *format, ...)
{
    if (batch->fates[index] != BATCHRUN_KEPT)
        return;
    batch->fates[index] = BATCHRUN_REJECTED;
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    context->host->reject(context, batch->origins ? &batch->origins[index] : NULL, hint, "%s",
                          reason);
}

static void locate(const batchrun_schema *schema, const batchrun_batch *batch,
                   const pick_rule *rule, shape_entry *entry)
{
    bool *const named = memory_zeroed(batch->field_count + 1, sizeof *named);
    entry->shape = batch->shape;
    entry->lacking = entry->unwanted = -1;
    for (size_t i = 0; i < rule->names.count; i++) {
        const char *const name = rule->names.items[i];
        const bool in_step = i < batch->field_count && strcmp(batch->fields[i].name, name) == 0;
        entry->places[i] = in_step ? (ptrdiff_t)i : fields_find(batch, name);
        if (entry->places[i] >= 0)
            named[entry->places[i]] = true;
        else if (entry->lacking < 0 && !rule->all_optional && !fields_find_column(schema, name))
            entry->lacking = (ptrdiff_t)i;
    }
    for (size_t i = 0; rule->exhaustive && entry->unwanted < 0 && i < batch->field_count; i++)
        if (!named[i] && !batch->fields[i].hidden)
            entry->unwanted = (ptrdiff_t)i;
    free(named);
}

static const shape_entry *entry_for(const batchrun_schema *schema, struct field_lookup *lookup,
                                    const batchrun_batch *batch, const pick_rule *rule)
{
    for (size_t i = 0; i < RECENT_SHAPES && lookup->entries[i].places; i++)
        if (lookup->entries[i].shape == batch->shape)
            return &lookup->entries[i];
    shape_entry *const entry = &lookup->entries[lookup->oldest++ % RECENT_SHAPES];
    if (!entry->places)
        entry->places = memory_zeroed(rule->names.count + 1, sizeof *entry->places);
    locate(schema, batch, rule, entry);
    return entry;
}

static void reject_all(batchrun_context *context, batchrun_batch *batch, const shape_entry *entry,
                       batchrun_list names)
{
    const bool lacks = entry->lacking >= 0;
    const char *const name =
        lacks ? names.items[entry->lacking] : batch->fields[entry->unwanted].name;
    const value_quotation quoted = value_quote(slice_of(name));
    for (size_t i = 0; i < batch->count; i++)
        if (lacks)
            fields_reject(context, batch, i,
                          "check the name; if a record may lack it, declare it in the reader's "
                          "`columns`",
                          "the record has no field %s", quoted.text);
        else
            fields_reject(context, batch, i, "list the fields to write in the writer's `fields`",
                          "field %s is not among the columns being written", quoted.text);
}

static batchrun_value *nulls_for(struct field_lookup *lookup, size_t count)
{
    if (lookup->null_count <= count) {
        free(lookup->nulls);
        lookup->null_count = 2 * count + 1;
        lookup->nulls = memory_zeroed(lookup->null_count, sizeof *lookup->nulls);
    }
    return lookup->nulls;
}

static batchrun_value *const *pick(batchrun_context *context, field_picker *picker,
                                   batchrun_batch *batch, const pick_rule *rule)
{
    if (!picker->recent) {
        picker->recent = memory_zeroed(1, sizeof *picker->recent);
        picker->recent->picked = memory_zeroed(rule->names.count + 1, sizeof(batchrun_value *));
    }
    struct field_lookup *const lookup = picker->recent;
    const shape_entry *const entry = entry_for(context->schema, lookup, batch, rule);
    if (entry->lacking >= 0 || entry->unwanted >= 0) {
        reject_all(context, batch, entry, rule->names);
        return NULL;
    }
    for (size_t i = 0; i < rule->names.count; i++)
        lookup->picked[i] = entry->places[i] >= 0 ? batch->fields[entry->places[i]].values
                                                  : nulls_for(lookup, batch->count);
    return lookup->picked;
}

batchrun_value *const *fields_pick(batchrun_context *context, field_picker *picker,
                                   batchrun_batch *batch, batchrun_list names, bool exhaustive)
{
    return pick(context, picker, batch, &(pick_rule){.names = names, .exhaustive = exhaustive});
}

batchrun_value *const *fields_pick_within(batchrun_context *context, field_picker *picker,
                                          batchrun_batch *batch, batchrun_list names)
{
    return pick(context, picker, batch,
                &(pick_rule){.names = names, .exhaustive = true, .all_optional = true});
}

void fields_free_picker(field_picker *picker)
{
    struct field_lookup *const lookup = picker->recent;
    if (!lookup)
        return;
    for (size_t i = 0; i < RECENT_SHAPES; i++)
        free(lookup->entries[i].places);
    free(lookup->picked);
    free(lookup->nulls);
    free(lookup);
    picker->recent = NULL;
}
