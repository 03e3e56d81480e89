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

typedef struct {
    size_t count; /* of keys */
    size_t adds;
    buffer text, entries;
    uint32_t *slots; /* a hash table: 0, or one more than an entry's index */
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
/* For one who has the key's hash. Both return its arrival, or `count` if it is not there. */
size_t queue_batch_add_hashed(queue_batch *batch, batchrun_slice key, uint32_t hash,
                              batchrun_slice payload);
size_t queue_batch_find(const queue_batch *batch, batchrun_slice key, uint32_t hash);
/* Starts to load what adds of these hashes will touch, so that their cache misses overlap. */
void queue_batch_prefetch(const queue_batch *batch, const uint32_t *hashes, size_t count);
bool queue_batch_is_full(const queue_batch *batch);
/* A key with its last payload, until the batch changes. */
queue_add_entry queue_batch_entry(const queue_batch *batch, size_t arrival);
/* All of them, in the byte order of their keys. Release with free. */
queue_add_entry *queue_batch_sorted(const queue_batch *batch);
void queue_batch_clear(queue_batch *batch);
void queue_batch_free(queue_batch *batch);
