/* An add is only appended to a log, under a lock that is held for a few nanoseconds. So the log's
 * order is the order of the adds, and an adder touches no memory but the log's end.
 *
 * Looking keys up costs cache misses, which overlap if many are looked up together. Whoever finds
 * the log long, or needs to know what is in it, swaps it for an empty one and coalesces it into a
 * batch, while the others go on adding. */
#include "queue/intake.h"

#include "base/clock.h"
#include "base/cpu.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#define APART 128 /* bytes, so that two cores do not fight over one cache line */
#define AHEAD 384 /* bytes of the log, which another core may have read last */
#define YIELDS 8
#define NAP 1000 /* nanoseconds; the system makes it some tens of microseconds */
#define LONG_LOG (32 * KIB)
#define LONGEST_LOG (256 * KIB)
#define MOST_KEYS MIB
#define MOST_BYTES (64 * MIB)

/* In a log, followed by its key and payload. */
typedef struct {
    uint32_t hash, key_size, payload_size;
} __attribute__((packed)) logged_add;

struct queue_intake {
    atomic_bool log_locked;
    buffer log;
    char apart[APART];
    atomic_bool has_adds; /* changed under the log's lock */
    atomic_bool is_full;
    char apart_too[APART];
    pthread_mutex_t batch_lock; /* for the rest; taken before the log's */
    buffer spare_log;
    queue_batch batch;
};

queue_intake *queue_intake_new(void)
{
    queue_intake *const self = memory_zeroed(1, sizeof *self);
    pthread_mutex_init(&self->batch_lock, NULL);
    return self;
}

/* A mutex would cost its holder a system call whenever someone waits, and spinning would keep
 * taking the cache line away from it. The nap lets a holder of lower priority run. */
static void lock_log(queue_intake *self)
{
    for (size_t tries = 0; atomic_exchange_explicit(&self->log_locked, true, memory_order_acquire);
         tries++)
        if (tries < YIELDS)
            sched_yield();
        else
            clock_sleep(NAP);
}

static void unlock_log(queue_intake *self)
{
    atomic_store_explicit(&self->log_locked, false, memory_order_release);
}

/* Takes some adds off the front of a log. */
static void coalesce_some(queue_batch *batch, batchrun_slice *log)
{
    queue_add_entry entries[QUEUE_BATCH_MANY];
    uint32_t hashes[QUEUE_BATCH_MANY];
    const char *at = log->data, *const end = at + log->size;
    size_t count = 0;
    for (; count < QUEUE_BATCH_MANY && at < end; count++) {
        const logged_add *const add = (const logged_add *)at;
        const char *const key = at + sizeof *add;
        hashes[count] = add->hash;
        entries[count].key = (batchrun_slice){key, add->key_size};
        entries[count].payload = (batchrun_slice){key + add->key_size, add->payload_size};
        at = key + add->key_size + add->payload_size;
    }
    queue_batch_add_many(batch, entries, hashes, count);
    *log = (batchrun_slice){at, (size_t)(end - at)};
}

/* With the batch's lock. `emptying` says that the caller will take the whole batch away. */
static void coalesce_log(queue_intake *self, bool emptying)
{
    lock_log(self);
    const buffer taken = self->log;
    self->log = self->spare_log;
    if (emptying)
        self->has_adds = false;
    unlock_log(self);
    for (batchrun_slice rest = buffer_slice(&taken); rest.size;)
        coalesce_some(&self->batch, &rest);
    self->spare_log = taken;
    self->spare_log.size = 0;
    const bool full =
        !emptying && (self->batch.count >= MOST_KEYS || self->batch.text.size >= MOST_BYTES);
    if (self->is_full != full)
        self->is_full = full;
}

/* For an adder that has made the log grow so. It waits only if coalescing has fallen far behind. */
static bool takes_a_turn(queue_intake *self, size_t before, size_t after)
{
    if (after >= LONGEST_LOG)
        return pthread_mutex_lock(&self->batch_lock) == 0;
    return before / LONG_LOG != after / LONG_LOG && pthread_mutex_trylock(&self->batch_lock) == 0;
}

bool queue_intake_add(queue_intake *self, batchrun_slice key, batchrun_slice payload)
{
    const logged_add add = {queue_batch_hash(key), (uint32_t)key.size, (uint32_t)payload.size};
    lock_log(self);
    const size_t before = self->log.size;
    buffer_add(&self->log, &add, sizeof add);
    buffer_add(&self->log, key.data, key.size);
    buffer_add(&self->log, payload.data, payload.size);
    const size_t after = self->log.size;
    cpu_prefetch_to_write(self->log.data + size_min(after + AHEAD, self->log.capacity));
    if (!self->has_adds)
        self->has_adds = true;
    unlock_log(self);
    if (takes_a_turn(self, before, after)) {
        coalesce_log(self, false);
        pthread_mutex_unlock(&self->batch_lock);
    }
    return self->is_full;
}

bool queue_intake_is_empty(const queue_intake *self)
{
    return !self->has_adds;
}

bool queue_intake_move_all(queue_intake *self, queue *to, error *err)
{
    if (queue_intake_is_empty(self))
        return true;
    pthread_mutex_lock(&self->batch_lock);
    coalesce_log(self, true);
    queue_batch taken = self->batch;
    self->batch = (queue_batch){0};
    pthread_mutex_unlock(&self->batch_lock);
    queue_add_entry *const entries = queue_batch_entries(&taken);
    const bool ok = queue_add_entries(to, entries, taken.count, taken.adds - taken.count, err);
    free(entries);
    queue_batch_free(&taken);
    return ok;
}

bool queue_intake_move_key(queue_intake *self, queue *to, batchrun_slice key, bool *moved,
                           error *err)
{
    *moved = false;
    if (queue_intake_is_empty(self))
        return true;
    queue_add_entry entry = {.key = key};
    pthread_mutex_lock(&self->batch_lock);
    coalesce_log(self, false);
    *moved = queue_batch_remove(&self->batch, key, &entry.payload);
    const bool ok = !*moved || queue_add_entries(to, &entry, 1, 0, err);
    pthread_mutex_unlock(&self->batch_lock);
    return ok;
}

void queue_intake_free(queue_intake *self)
{
    queue_batch_free(&self->batch);
    buffer_free(&self->log);
    buffer_free(&self->spare_log);
    pthread_mutex_destroy(&self->batch_lock);
    free(self);
}
