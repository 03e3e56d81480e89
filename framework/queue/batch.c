/* A key and its payload lie together in one entry, and a slot has the key's hash, so an add to a
 * known key reads one slot and one entry. Entries are only appended. One whose payload outgrows it,
 * or that is removed, stays behind as GONE. */
#include "queue/batch.h"

#include "base/cpu.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define FEWEST_SLOTS 64
#define GONE UINT32_MAX
/* The C library's memcmp loads this many bytes at once, however short the key. */
#define COMPARED_AT_ONCE 32

typedef struct {
    uint32_t arrival; /* or GONE */
    uint32_t key_size, payload_size;
    uint32_t room; /* for both, in whole units */
    char bytes[];
} entry;

#define UNIT _Alignof(entry)

typedef struct queue_batch_slot {
    uint32_t hash;
    uint32_t place; /* 0, or one more than the entry's offset in units */
} slot;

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

uint32_t queue_batch_hash(batchrun_slice key)
{
    return (uint32_t)XXH3_64bits(key.data, key.size);
}

/* ---- The table ---- */

static entry *entry_in(const queue_batch *batch, const slot *used)
{
    return (entry *)(batch->text.data + (used->place - 1) * UNIT);
}

/* From `at` on, the first slot that is free or has this hash. */
static slot *candidate(const queue_batch *batch, size_t at, uint32_t hash)
{
    for (;; at++) {
        slot *const found = &batch->slots[at & (batch->slot_count - 1)];
        if (found->hash == hash || !found->place)
            return found;
    }
}

static bool has_key(const entry *stored, batchrun_slice key)
{
    return stored->key_size == key.size && !memcmp(stored->bytes, key.data, key.size);
}

/* From `at` on, the slot that has this key, or the free one where it belongs. */
static slot *slot_for(const queue_batch *batch, size_t at, batchrun_slice key, uint32_t hash)
{
    slot *found = candidate(batch, at, hash);
    while (found->place && !has_key(entry_in(batch, found), key))
        found = candidate(batch, (size_t)(found - batch->slots) + 1, hash);
    return found;
}

static void make_room(queue_batch *batch, size_t keys)
{
    slot *const old = batch->slots;
    const size_t old_count = batch->slot_count;
    while (2 * (batch->arrivals + keys) > batch->slot_count)
        batch->slot_count = size_max(FEWEST_SLOTS, 2 * batch->slot_count);
    if (batch->slot_count == old_count)
        return;
    batch->slots = memory_zeroed(batch->slot_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        size_t at = old[i].hash;
        while (old[i].place && batch->slots[at & (batch->slot_count - 1)].place)
            at++;
        if (old[i].place)
            batch->slots[at & (batch->slot_count - 1)] = old[i];
    }
    free(old);
}

/* ---- Changes ---- */

/* In place of the slot's entry, if it has one. */
static entry *new_entry(queue_batch *batch, slot *owner, batchrun_slice key, size_t payload_size)
{
    entry *const old = owner->place ? entry_in(batch, owner) : NULL;
    entry fresh = {old ? old->arrival : GONE, (uint32_t)key.size,
                   .room = (uint32_t)((key.size + payload_size + UNIT - 1) / UNIT * UNIT)};
    if (old)
        old->arrival = GONE;
    if (fresh.arrival == GONE) {
        fresh.arrival = (uint32_t)batch->arrivals++;
        batch->count++;
    }
    entry *const added = (entry *)buffer_reserve(&batch->text, sizeof fresh + fresh.room);
    *added = fresh;
    memcpy(added->bytes, key.data, key.size);
    owner->place = (uint32_t)(batch->text.size / UNIT + 1);
    batch->text.size += sizeof fresh + fresh.room;
    return added;
}

static void add_from(queue_batch *batch, size_t at, const queue_add_entry *add, uint32_t hash)
{
    slot *const owner = slot_for(batch, at, add->key, hash);
    entry *stored = owner->place ? entry_in(batch, owner) : NULL;
    if (!stored || stored->arrival == GONE || add->key.size + add->payload.size > stored->room) {
        owner->hash = hash;
        stored = new_entry(batch, owner, add->key, add->payload.size);
    }
    stored->payload_size = (uint32_t)add->payload.size;
    if (add->payload.size)
        memcpy(stored->bytes + add->key.size, add->payload.data, add->payload.size);
    batch->adds++;
}

void queue_batch_add(queue_batch *batch, batchrun_slice key, batchrun_slice payload)
{
    const uint32_t hash = queue_batch_hash(key);
    make_room(batch, 1);
    add_from(batch, hash, &(queue_add_entry){key, payload, 0}, hash);
}

void queue_batch_add_many(queue_batch *batch, const queue_add_entry *adds, const uint32_t *hashes,
                          size_t count)
{
    size_t starts[QUEUE_BATCH_MANY];
    make_room(batch, count);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&batch->slots[hashes[i] & (batch->slot_count - 1)]);
    for (size_t i = 0; i < count; i++) {
        const slot *const likely = candidate(batch, hashes[i], hashes[i]);
        starts[i] = (size_t)(likely - batch->slots);
        if (likely->place) {
            cpu_prefetch_to_write(entry_in(batch, likely));
            cpu_prefetch_to_write(entry_in(batch, likely)->bytes + COMPARED_AT_ONCE - 1);
        }
    }
    for (size_t i = 0; i < count; i++)
        add_from(batch, starts[i], &adds[i], hashes[i]);
}

static batchrun_slice payload_of(const entry *stored)
{
    return (batchrun_slice){stored->bytes + stored->key_size, stored->payload_size};
}

bool queue_batch_remove(queue_batch *batch, batchrun_slice key, batchrun_slice *payload)
{
    const uint32_t hash = queue_batch_hash(key);
    const slot *const owner = batch->count ? slot_for(batch, hash, key, hash) : NULL;
    entry *const stored = owner && owner->place ? entry_in(batch, owner) : NULL;
    if (!stored || stored->arrival == GONE)
        return false;
    stored->arrival = GONE;
    batch->count--;
    batch->adds--;
    *payload = payload_of(stored);
    return true;
}

/* ---- The whole ---- */

bool queue_batch_is_full(const queue_batch *batch)
{
    return batch->count >= QUEUE_BATCH_KEYS || batch->text.size >= QUEUE_BATCH_BYTES;
}

queue_add_entry *queue_batch_entries(const queue_batch *batch)
{
    queue_add_entry *const all = memory_zeroed(batch->arrivals + 1, sizeof *all);
    for (size_t at = 0; at < batch->text.size;) {
        const entry *const stored = (const entry *)(batch->text.data + at);
        if (stored->arrival != GONE)
            all[stored->arrival] =
                (queue_add_entry){{stored->bytes, stored->key_size}, payload_of(stored), 0};
        at += sizeof *stored + stored->room;
    }
    for (size_t i = 0, kept = 0; i < batch->arrivals; i++)
        if (all[i].key.data) {
            all[kept] = (queue_add_entry){all[i].key, all[i].payload, kept};
            kept++;
        }
    return all;
}

static int in_key_order(const void *left, const void *right)
{
    const batchrun_slice a = ((const queue_add_entry *)left)->key;
    const batchrun_slice b = ((const queue_add_entry *)right)->key;
    const int order = memcmp(a.data, b.data, size_min(a.size, b.size));
    return order ?: (a.size > b.size) - (a.size < b.size);
}

queue_add_entry *queue_batch_sorted(const queue_batch *batch)
{
    queue_add_entry *const sorted = queue_batch_entries(batch);
    qsort(sorted, batch->count, sizeof *sorted, in_key_order);
    return sorted;
}

void queue_batch_clear(queue_batch *batch)
{
    if (batch->arrivals)
        memset(batch->slots, 0, batch->slot_count * sizeof *batch->slots);
    batch->count = batch->adds = batch->text.size = batch->arrivals = 0;
}

void queue_batch_free(queue_batch *batch)
{
    buffer_free(&batch->text);
    free(batch->slots);
    *batch = (queue_batch){0};
}
