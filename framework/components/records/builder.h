/* The arrays of a batch that a reader fills one record at a time. A zeroed one is ready for
 * `builder_reset`. */
#pragma once

#include "base/buffer.h"

#define BUILDER_MOST 1024
/* A batch holds about this many values, or else one record. */
#define BUILDER_VALUES 16384

typedef struct {
    batchrun_batch batch;
    size_t capacity; /* in records, and the distance between two values of one */
    buffer fields, values;
    batchrun_origin origins[BUILDER_MOST];
    uint8_t fates[BUILDER_MOST];
} batch_builder;

/* Empties the batch and gives it this many fields, which the caller then names. */
void builder_reset(batch_builder *table, size_t field_count);
void builder_free(batch_builder *table);

/* Starts the next record, whose value for field `i` goes to `result[i * table->capacity]`. The
 * caller keeps the record by adding one to the batch's count. */
static inline batchrun_value *builder_next(batch_builder *table, batchrun_slice origin)
{
    const size_t index = table->batch.count;
    table->origins[index] = (batchrun_origin){origin.data, (uint32_t)origin.size, 0};
    table->fates[index] = BATCHRUN_KEPT;
    return (batchrun_value *)(void *)table->values.data + index;
}
