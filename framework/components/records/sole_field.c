#include "components/records/sole_field.h"

static bool refuse_fields(batchrun_context *context, size_t count, const char *hint)
{
    return context->host->fail(context, BATCHRUN_BAD_OPTION, hint,
                               "this takes one field, but the records have %zu", count);
}

bool sole_field_check(batchrun_context *context, const char *name, const char *hint)
{
    if (name)
        return fields_check_name(context, name);
    size_t visible = 0;
    for (size_t i = 0; i < context->schema->count; i++)
        visible += !context->schema->columns[i].hidden;
    return visible <= 1 || refuse_fields(context, visible, hint);
}

bool sole_field_pick(batchrun_context *context, field_picker *picker, batchrun_batch *batch,
                     const char *const *name, const char *hint, const batchrun_value **values)
{
    *values = NULL;
    if (!batch->count)
        return true;
    if (*name) {
        batchrun_value *const *const picked =
            fields_pick(context, picker, batch, (batchrun_list){name, 1}, false);
        *values = picked ? picked[0] : NULL;
        return true;
    }
    const size_t visible = fields_count_visible(batch);
    if (visible != 1)
        return refuse_fields(context, visible, hint);
    const batchrun_field *only = batch->fields;
    while (only->hidden)
        only++;
    *values = only->values;
    return true;
}
