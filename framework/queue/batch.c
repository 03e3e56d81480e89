#include "queue/batch.h"

#include <stdlib.h>
#include <xxhash.h>

#define FEWEST_SLOTS 64

typedef struct {
    size_t key, payload; /* offsets in the text */
    uint32_t key_size, payload_size;
    uint32_t room; /* for the payload */
    uint32_t hash;
} entry;

const char *queue_batch_objection(batchrun_slice key, batchrun_slice payload)
{
    if (!key.size)
        return "the key is empty";
    if (key.size > QUEUE_LONGEST_KEY)
        return "the key is longer than 4 KiB";
    if (memchr(key.data, 0, key.size))
        return "the key holds a NUL character";
    return payload.size > QUEUE_LONGEST_PAYLOAD ? "the payload is longer than 1 MiB" : NULL;
}

static entry *entries_of(const queue_batch *batch)
{
    return (entry *)batch->entries.data;
}

/* The slot that has this key, or the free one where it belongs. */
static uint32_t *slot_for(const queue_batch *batch, batchrun_slice key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        uint32_t *const slot = &batch->slots[at & (batch->slot_count - 1)];
        const entry *const found = *slot ? &entries_of(batch)[*slot - 1] : NULL;
        if (!found || (found->hash == hash && found->key_size == key.size &&
                       !memcmp(batch->text.data + found->key, key.data, key.size)))
            return slot;
    }
}

static batchrun_slice key_of(const queue_batch *batch, const entry *stored)
{
    return (batchrun_slice){batch->text.data + stored->key, stored->key_size};
}

static void grow(queue_batch *batch)
{
    free(batch->slots);
    batch->slot_count = size_max(FEWEST_SLOTS, 2 * batch->slot_count);
    batch->slots = memory_zeroed(batch->slot_count, sizeof *batch->slots);
    for (size_t i = 0; i < batch->count; i++) {
        const entry *const stored = &entries_of(batch)[i];
        *slot_for(batch, key_of(batch, stored), stored->hash) = (uint32_t)i + 1;
    }
}

uint32_t queue_batch_hash(batchrun_slice key)
{
    return (uint32_t)XXH3_64bits(key.data, key.size);
}

size_t queue_batch_find(const queue_batch *batch, batchrun_slice key, uint32_t hash)
{
    const uint32_t found = batch->count ? *slot_for(batch, key, hash) : 0;
    return found ? found - 1 : batch->count;
}

/* The entry in a slot, or any if that is free. */
static const entry *entry_near(const queue_batch *batch, uint32_t at)
{
    return &entries_of(batch)[size_max(batch->slots[at & (batch->slot_count - 1)], 1) - 1];
}

void queue_batch_prefetch(const queue_batch *batch, const uint32_t *hashes, size_t count)
{
    if (!batch->count)
        return;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&batch->slots[hashes[i] & (batch->slot_count - 1)]);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(entry_near(batch, hashes[i]));
        __builtin_prefetch(entry_near(batch, hashes[i] + 1));
    }
    for (size_t i = 0; i < count; i++) {
        const entry *const first = entry_near(batch, hashes[i]);
        const entry *const second = entry_near(batch, hashes[i] + 1);
        const size_t key = first->hash == hashes[i] ? first->key : second->key;
        __builtin_prefetch(batch->text.data + key, 1);
        __builtin_prefetch(batch->text.data + key + 31, 1);
    }
}

size_t queue_batch_add_hashed(queue_batch *batch, batchrun_slice key, uint32_t hash,
                              batchrun_slice payload)
{
    if (2 * batch->count >= batch->slot_count)
        grow(batch);
    uint32_t *const slot = slot_for(batch, key, hash);
    if (!*slot) {
        const entry added = {.key = batch->text.size, .key_size = (uint32_t)key.size, .hash = hash};
        buffer_add(&batch->entries, &added, sizeof added);
        buffer_add(&batch->text, key.data, key.size);
        *slot = (uint32_t)++batch->count;
    }
    entry *const stored = &entries_of(batch)[*slot - 1];
    /* A write would take the entry out of the caches of other cores that add. */
    if (stored->payload_size != payload.size)
        stored->payload_size = (uint32_t)payload.size;
    if (payload.size > stored->room) {
        stored->payload = batch->text.size;
        stored->room = stored->payload_size;
        buffer_add(&batch->text, payload.data, payload.size);
    } else if (payload.size) {
        memcpy(batch->text.data + stored->payload, payload.data, payload.size);
    }
    batch->adds++;
    return *slot - 1;
}

void queue_batch_add(queue_batch *batch, batchrun_slice key, batchrun_slice payload)
{
    queue_batch_add_hashed(batch, key, queue_batch_hash(key), payload);
}

bool queue_batch_is_full(const queue_batch *batch)
{
    return batch->count >= QUEUE_BATCH_KEYS || batch->text.size >= QUEUE_BATCH_BYTES;
}

queue_add_entry queue_batch_entry(const queue_batch *batch, size_t arrival)
{
    const entry *const stored = &entries_of(batch)[arrival];
    return (queue_add_entry){
        key_of(batch, stored), {batch->text.data + stored->payload, stored->payload_size}, arrival};
}

static int in_key_order(const void *left, const void *right)
{
    const batchrun_slice a = ((const queue_add_entry *)left)->key;
    const batchrun_slice b = ((const queue_add_entry *)right)->key;
    const int order = memcmp(a.data, b.data, size_min(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

queue_add_entry *queue_batch_sorted(const queue_batch *batch)
{
    queue_add_entry *const sorted = memory_resize(NULL, batch->count + 1, sizeof *sorted);
    for (size_t i = 0; i < batch->count; i++)
        sorted[i] = queue_batch_entry(batch, i);
    qsort(sorted, batch->count, sizeof *sorted, in_key_order);
    return sorted;
}

void queue_batch_clear(queue_batch *batch)
{
    if (batch->count)
        memset(batch->slots, 0, batch->slot_count * sizeof *batch->slots);
    batch->count = batch->adds = batch->text.size = batch->entries.size = 0;
}

void queue_batch_free(queue_batch *batch)
{
    buffer_free(&batch->text);
    buffer_free(&batch->entries);
    free(batch->slots);
    *batch = (queue_batch){0};
}
