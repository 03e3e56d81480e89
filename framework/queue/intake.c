/* Keys are spread over shards, each a batch with its own lock. A key that is new to its shard draws
 * a ticket from one counter, and the tickets put the shards' keys back in order. */
#include "queue/intake.h"

#include <pthread.h>
#include <stdlib.h>

#define SHARD_BITS 5
#define SHARDS (1U << SHARD_BITS)
#define CACHE_LINE 64
#define MOVED UINT64_MAX

typedef struct {
    queue_batch batch;
    buffer tickets; /* a uint64_t for each of the batch's keys; MOVED if it went ahead alone */
    size_t replaced;
} holding;

typedef struct {
    pthread_mutex_t lock;
    holding held;
    char apart[CACHE_LINE];
} shard;

struct queue_intake {
    shard shards[SHARDS];
    _Atomic uint64_t next_ticket;
    uint64_t first_ticket;
};

queue_intake *queue_intake_new(void)
{
    queue_intake *const self = memory_zeroed(1, sizeof *self);
    for (size_t i = 0; i < SHARDS; i++)
        pthread_mutex_init(&self->shards[i].lock, NULL);
    return self;
}

static shard *lock_shard(queue_intake *self, uint32_t hash)
{
    shard *const part = &self->shards[hash >> (32 - SHARD_BITS)];
    pthread_mutex_lock(&part->lock);
    return part;
}

static uint64_t *tickets_of(const holding *held)
{
    return (uint64_t *)held->tickets.data;
}

bool queue_intake_add(queue_intake *self, batchrun_slice key, batchrun_slice payload)
{
    const uint32_t hash = queue_batch_hash(key);
    shard *const part = lock_shard(self, hash);
    holding *const held = &part->held;
    const size_t arrival = queue_batch_add_hashed(&held->batch, key, hash, payload);
    if (arrival * sizeof(uint64_t) == held->tickets.size)
        buffer_add(&held->tickets, &(uint64_t){MOVED}, sizeof(uint64_t));
    if (tickets_of(held)[arrival] == MOVED)
        tickets_of(held)[arrival] = self->next_ticket++;
    else
        held->replaced++;
    const bool full = queue_batch_is_full(&held->batch);
    pthread_mutex_unlock(&part->lock);
    return full;
}

bool queue_intake_is_empty(const queue_intake *self)
{
    return self->next_ticket == self->first_ticket;
}

/* Returns the next ticket, as it was at the one instant when all the shards were emptied. */
static uint64_t empty_shards(queue_intake *self, holding *taken)
{
    for (size_t i = 0; i < SHARDS; i++)
        pthread_mutex_lock(&self->shards[i].lock);
    const uint64_t end = self->next_ticket;
    for (size_t i = 0; i < SHARDS; i++) {
        taken[i] = self->shards[i].held;
        self->shards[i].held = (holding){0};
        pthread_mutex_unlock(&self->shards[i].lock);
    }
    return end;
}

static void free_holding(holding *held)
{
    queue_batch_free(&held->batch);
    buffer_free(&held->tickets);
}

/* Returns how many entries there are, once the gaps of moved keys are closed. */
static size_t put_in_order(const holding *taken, uint64_t first_ticket, queue_add_entry *entries,
                           size_t span)
{
    for (const holding *held = taken; held < taken + SHARDS; held++)
        for (size_t i = 0; i < held->batch.count; i++)
            if (tickets_of(held)[i] != MOVED)
                entries[tickets_of(held)[i] - first_ticket] = queue_batch_entry(&held->batch, i);
    size_t count = 0;
    for (size_t i = 0; i < span; i++)
        if (entries[i].key.size) {
            entries[count] = (queue_add_entry){entries[i].key, entries[i].payload, count};
            count++;
        }
    return count;
}

bool queue_intake_move_all(queue_intake *self, queue *to, error *err)
{
    if (queue_intake_is_empty(self))
        return true;
    holding taken[SHARDS];
    const size_t span = empty_shards(self, taken) - self->first_ticket;
    queue_add_entry *const entries = memory_zeroed(span, sizeof *entries);
    const size_t count = put_in_order(taken, self->first_ticket, entries, span);
    self->first_ticket += span;
    size_t replaced = 0;
    for (size_t i = 0; i < SHARDS; i++)
        replaced += taken[i].replaced;
    const bool ok = queue_add_entries(to, entries, count, replaced, err);
    free(entries);
    for (size_t i = 0; i < SHARDS; i++)
        free_holding(&taken[i]);
    return ok;
}

bool queue_intake_move_key(queue_intake *self, queue *to, batchrun_slice key, bool *moved,
                           error *err)
{
    *moved = false;
    if (queue_intake_is_empty(self))
        return true;
    const uint32_t hash = queue_batch_hash(key);
    shard *const part = lock_shard(self, hash);
    const size_t arrival = queue_batch_find(&part->held.batch, key, hash);
    *moved = arrival < part->held.batch.count && tickets_of(&part->held)[arrival] != MOVED;
    bool ok = true;
    if (*moved) {
        tickets_of(&part->held)[arrival] = MOVED;
        const queue_add_entry entry = {key, queue_batch_entry(&part->held.batch, arrival).payload,
                                       0};
        ok = queue_add_entries(to, &entry, 1, 0, err);
    }
    pthread_mutex_unlock(&part->lock);
    return ok;
}

void queue_intake_free(queue_intake *self)
{
    for (size_t i = 0; i < SHARDS; i++) {
        free_holding(&self->shards[i].held);
        pthread_mutex_destroy(&self->shards[i].lock);
    }
    free(self);
}
