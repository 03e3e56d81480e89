/* Keys are spread over shards, each a batch with its own lock. Every add draws a ticket from one
 * counter, and those of the keys' first adds put the shards' keys back in order.
 *
 * Looking a key up costs three cache misses, one after another. So an add is only appended to its
 * shard's log, and a few dozen are then looked up together. */
#include "queue/intake.h"

#include <pthread.h>
#include <stdlib.h>

#define SHARD_BITS 4
#define SHARDS (1U << SHARD_BITS)
#define CACHE_LINE 64
#define LOGGED_TOGETHER 64
#define LONGEST_LOG (16 * KIB)
#define MOVED UINT64_MAX

typedef struct {
    queue_batch batch;
    buffer tickets; /* a uint64_t for each of the batch's keys; MOVED if it went ahead alone */
    size_t replaced;
    bool has_moved;
} holding;

/* In a log, followed by its key and payload. */
typedef struct {
    uint64_t ticket;
    uint32_t key_size, payload_size;
} __attribute__((packed)) logged_add;

typedef struct {
    pthread_mutex_t lock;
    size_t logged;
    buffer log;
    uint32_t hashes[LOGGED_TOGETHER]; /* of the logged keys */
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

static const logged_add *after(const logged_add *add)
{
    return (const logged_add *)((const char *)(add + 1) + add->key_size + add->payload_size);
}

static void hold(holding *held, const logged_add *add, uint32_t hash)
{
    const batchrun_slice key = {(const char *)(add + 1), add->key_size};
    const batchrun_slice payload = {key.data + key.size, add->payload_size};
    const size_t arrival = queue_batch_add_hashed(&held->batch, key, hash, payload);
    if (arrival * sizeof(uint64_t) == held->tickets.size) {
        buffer_add(&held->tickets, &(uint64_t){add->ticket}, sizeof(uint64_t));
    } else if (held->has_moved && tickets_of(held)[arrival] == MOVED) {
        tickets_of(held)[arrival] = add->ticket;
    } else {
        held->replaced++;
    }
}

static void apply_log(shard *part)
{
    const logged_add *add = (const logged_add *)part->log.data;
    queue_batch_prefetch(&part->held.batch, part->hashes, part->logged);
    for (size_t i = 0; i < part->logged; i++, add = after(add))
        hold(&part->held, add, part->hashes[i]);
    part->logged = 0;
    part->log.size = 0;
}

bool queue_intake_add(queue_intake *self, batchrun_slice key, batchrun_slice payload)
{
    const uint32_t hash = queue_batch_hash(key);
    shard *const part = lock_shard(self, hash);
    const logged_add add = {self->next_ticket++, (uint32_t)key.size, (uint32_t)payload.size};
    buffer_add(&part->log, &add, sizeof add);
    buffer_add(&part->log, key.data, key.size);
    buffer_add(&part->log, payload.data, payload.size);
    part->hashes[part->logged] = hash;
    bool full = false;
    if (++part->logged == LOGGED_TOGETHER || part->log.size >= LONGEST_LOG) {
        apply_log(part);
        full = queue_batch_is_full(&part->held.batch);
    }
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
        apply_log(&self->shards[i]);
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

static int by_arrival(const void *left, const void *right)
{
    const queue_add_entry *const a = left, *const b = right;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static buffer entries_in_order(const holding *taken, uint64_t first_ticket)
{
    buffer all = {0};
    buffer_reserve(&all, 0);
    for (const holding *held = taken; held < taken + SHARDS; held++)
        for (size_t i = 0; i < held->batch.count; i++) {
            queue_add_entry entry = queue_batch_entry(&held->batch, i);
            entry.arrival = tickets_of(held)[i] - first_ticket;
            if (tickets_of(held)[i] != MOVED)
                buffer_add(&all, &entry, sizeof entry);
        }
    qsort(all.data, all.size / sizeof(queue_add_entry), sizeof(queue_add_entry), by_arrival);
    return all;
}

bool queue_intake_move_all(queue_intake *self, queue *to, error *err)
{
    if (queue_intake_is_empty(self))
        return true;
    holding taken[SHARDS];
    const uint64_t end = empty_shards(self, taken);
    buffer all = entries_in_order(taken, self->first_ticket);
    self->first_ticket = end;
    queue_add_entry *const entries = (queue_add_entry *)all.data;
    const size_t count = all.size / sizeof *entries;
    for (size_t i = 0; i < count; i++)
        entries[i].arrival = i;
    size_t replaced = 0;
    for (size_t i = 0; i < SHARDS; i++)
        replaced += taken[i].replaced;
    const bool ok = queue_add_entries(to, entries, count, replaced, err);
    buffer_free(&all);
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
    apply_log(part);
    const size_t arrival = queue_batch_find(&part->held.batch, key, hash);
    *moved = arrival < part->held.batch.count && tickets_of(&part->held)[arrival] != MOVED;
    bool ok = true;
    if (*moved) {
        tickets_of(&part->held)[arrival] = MOVED;
        part->held.has_moved = true;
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
        buffer_free(&self->shards[i].log);
        pthread_mutex_destroy(&self->shards[i].lock);
    }
    free(self);
}
