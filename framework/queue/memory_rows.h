/* Items in memory, by key and by place. A zeroed set is empty. */
#pragma once

#include "queue/storage.h"

typedef struct {
    struct memory_row *root;
    struct memory_row **buckets;
    size_t bucket_count, count;
} memory_rows;

/* These two give NULL if there is none. An item is valid until its key is put or removed. */
const queue_item *memory_rows_find(const memory_rows *rows, batchrun_slice key);
const queue_item *memory_rows_after(const memory_rows *rows, queue_place place);
/* Copies the item and its texts, in place of any with its key. No other may have its place. */
void memory_rows_put(memory_rows *rows, const queue_item *item);
void memory_rows_remove(memory_rows *rows, batchrun_slice key);
void memory_rows_free(memory_rows *rows);
