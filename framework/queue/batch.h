/* Adds that are coalesced in memory, to be stored together. A zeroed batch is empty. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#define QUEUE_LONGEST_KEY (4 * KIB)
#define QUEUE_LONGEST_PAYLOAD MIB

/* What one transaction should hold at most, since others wait for it. */
#define QUEUE_BATCH_KEYS (64 * KIB)
#define QUEUE_BATCH_BYTES (8 * MIB)
/* What a full batch takes, with the storage's cache. */
#define QUEUE_BATCH_MEMORY (32 * MIB)
/* The most that `queue_batch_add_many` takes. */
#define QUEUE_BATCH_MANY 64

typedef struct {
    size_t count; /* of keys */
    size_t adds;
    buffer text; /* an entry for each key, with its bytes */
    size_t arrivals;
    struct queue_batch_slot *slots; /* a hash table */
    size_t slot_count;
} queue_batch;

typedef struct {
    batchrun_slice key, payload;
    size_t arrival; /* the key's place among the batch's, from 0 */
} queue_add_entry;

/* NULL if these may be added, and otherwise what is wrong with them. */
const char *queue_batch_objection(batchrun_slice key, batchrun_slice payload);
/* Copies both. */
void queue_batch_add(queue_batch *batch, batchrun_slice key, batchrun_slice payload);
uint32_t queue_batch_hash(batchrun_slice key);
/* The same as adding each in turn, but their cache misses overlap. Their arrivals are not read. */
void queue_batch_add_many(queue_batch *batch, const queue_add_entry *adds, const uint32_t *hashes,
                          size_t count);
/* Takes a key out, with one of its adds, if it is there. The payload lasts until the next add. */
bool queue_batch_remove(queue_batch *batch, batchrun_slice key, batchrun_slice *payload);
bool queue_batch_is_full(const queue_batch *batch);
/* Each key with its last payload, in the order of arrival or in the byte order of the keys. They
 * last until the batch changes. Release the array with free. */
queue_add_entry *queue_batch_entries(const queue_batch *batch);
queue_add_entry *queue_batch_sorted(const queue_batch *batch);
void queue_batch_clear(queue_batch *batch);
void queue_batch_free(queue_batch *batch);
