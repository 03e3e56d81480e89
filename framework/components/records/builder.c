#include "components/records/builder.h"

#include "base/memory.h"

void builder_reset(batch_builder *table, size_t field_count)
{
    /* An odd capacity keeps the values of one record out of each other's cache sets. */
    table->capacity = size_min(BUILDER_MOST - 1, BUILDER_VALUES / (field_count + 1)) | 1;
    batchrun_field *const fields =
        (void *)buffer_reserve(&table->fields, field_count * sizeof *fields);
    batchrun_value *const values = (void *)buffer_reserve(
        &table->values, (field_count + 1) * table->capacity * sizeof *values);
    for (size_t i = 0; i < field_count; i++)
        fields[i] = (batchrun_field){.values = values + i * table->capacity};
    table->batch = (batchrun_batch){.field_count = field_count,
                                    .fields = fields,
                                    .origins = table->origins,
                                    .fates = table->fates};
}

void builder_free(batch_builder *table)
{
    buffer_free(&table->fields);
    buffer_free(&table->values);
}
