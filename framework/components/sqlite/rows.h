/* The rows of one chunk, gathered by a database writer's process for its write. */
#pragma once

#include <batchrun/plugin.h>

/* The kept records of one batch. All of it is the worker's scratch memory. */
typedef struct row_block {
    struct row_block *next;
    size_t count, width;
    batchrun_value *values; /* row by row */
    batchrun_origin *origins;
} row_block;

/* Zeroed, it is empty. Zero it again in settle. */
typedef struct {
    row_block *first, *last;
} row_list;

/* Copies the batch's kept records, of which `columns` holds `width` fields, with their texts. */
void rows_gather(batchrun_context *context, row_list *rows, const batchrun_batch *batch,
                 batchrun_value *const *columns, size_t width);

static inline const batchrun_value *rows_values(const row_block *block, size_t row)
{
    return block->values + row * block->width;
}

/* NULL if the reader gave none. */
static inline const batchrun_origin *rows_origin(const row_block *block, size_t row)
{
    return block->origins ? &block->origins[row] : NULL;
}
