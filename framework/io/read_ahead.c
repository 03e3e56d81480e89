/* The object is cut into blocks, and a ring holds a few more of them than there are connections.
 * Each connection has a thread, which claims the next block once its place in the ring is free and
 * asks for just that range. The reader copies bytes out as soon as they are there, in order.
 *
 * An object without ranges has one thread, which fills the same ring from one reply. If that reply
 * breaks off, it is asked for again from its start and what was had already is passed over. Without
 * a version, a hash of those bytes shows that they are still the same. */
#include "io/read_ahead.h"

#include "base/clock.h"
#include "base/executor.h"
#include "base/memory.h"
#include "io/fingerprint.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define SMALLEST_BLOCK (256 * KIB)
#define READER_WAIT (100 * MILLISECOND)
#define STACK_SIZE MIB

typedef struct {
    read_ahead *owner;
    remote_link *link;
    pthread_t thread;
    uint64_t next, end; /* what it has yet to fetch */
    /* Of a stream: */
    uint64_t passed; /* bytes of the current reply */
    fingerprint print;
    fingerprint_mark known; /* of the longest earlier reply */
} fetcher;

struct read_ahead {
    const batchrun_object *object;
    uint64_t start;
    size_t block_size, blocks;
    char *ring;
    fetcher *fetchers;
    size_t fetcher_count;
    atomic_int cancelled;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t arrived, freed;
    uint64_t *reached; /* for each place in the ring, the offset up to which it has been filled */
    uint64_t position; /* the reader's */
    uint64_t claimed;
    uint64_t end;              /* of the object or, after a failure, of the bytes before it */
    const remote_link *failed; /* at `end` */
};

static size_t ring_blocks(size_t connections)
{
    return connections + connections / 2 + 1;
}

size_t read_ahead_memory(const remote_settings *settings)
{
    return ring_blocks(settings->connections) * settings->block_size;
}

static uint64_t block_of(const read_ahead *self, uint64_t offset)
{
    return (offset - self->start) / self->block_size;
}

static size_t left_in_block(const read_ahead *self, uint64_t offset)
{
    return self->block_size - (offset - self->start) % self->block_size;
}

static char *place_of(const read_ahead *self, uint64_t offset)
{
    return self->ring + (offset - self->start) % (self->blocks * self->block_size);
}

static bool has_room(const read_ahead *self, uint64_t offset)
{
    return block_of(self, offset) < block_of(self, self->position) + self->blocks;
}

/* ---- The fetchers ---- */

/* Notes that the bytes from `offset` on are in the ring, and waits for room for what follows. */
static bool announce(fetcher *self, uint64_t offset, size_t size)
{
    read_ahead *const ahead = self->owner;
    const uint64_t block = block_of(ahead, offset);
    self->next = offset + size;
    pthread_mutex_lock(&ahead->lock);
    ahead->reached[block % ahead->blocks] = self->next;
    if (block == block_of(ahead, ahead->position))
        pthread_cond_signal(&ahead->arrived);
    while (self->next < self->end && !has_room(ahead, self->next) && !ahead->cancelled)
        pthread_cond_wait(&ahead->freed, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);
    return !ahead->cancelled || error_stopped(&self->link->err);
}

static bool store(void *argument, batchrun_slice bytes)
{
    fetcher *const self = argument;
    if (bytes.size > self->end - self->next)
        return error_set(&self->link->err, ERROR_FATAL, "more bytes came than were asked for");
    for (size_t done = 0, size = 0; done < bytes.size; done += size) {
        size = size_min(bytes.size - done, left_in_block(self->owner, self->next));
        memcpy(place_of(self->owner, self->next), bytes.data + done, size);
        if (!announce(self, self->next, size))
            return false;
    }
    return true;
}

static bool fail_as_changed(const fetcher *self)
{
    error_set(&self->link->err, ERROR_FATAL, "it changed while it was being read");
    return error_hint(&self->link->err, "run the same command again");
}

static bool store_what_is_new(void *argument, batchrun_slice bytes)
{
    fetcher *const self = argument;
    const size_t old = size_min(bytes.size, self->next - self->passed);
    const batchrun_slice added = {bytes.data + old, bytes.size - old};
    self->passed += bytes.size;
    if (!*self->owner->object->version) {
        fingerprint_add(&self->print, bytes.data, old);
        if (old && self->print.size == self->known.size &&
            !fingerprint_matches(&self->print, self->known))
            return fail_as_changed(self);
        fingerprint_add(&self->print, added.data, added.size);
    }
    return store(self, added);
}

static bool try_stream(fetcher *self)
{
    remote_link *const link = self->link;
    if (self->print.size > self->known.size)
        self->known = fingerprint_now(&self->print);
    fingerprint_start(&self->print, (fingerprint_mark){0});
    self->passed = 0;
    if (!link->source->read(&link->connection, self->owner->object, 0, 0))
        return false;
    self->end = self->next;
    return self->passed == self->next || fail_as_changed(self);
}

static bool try_range(fetcher *self)
{
    remote_link *const link = self->link;
    const uint64_t from = self->next;
    return link->source->read(&link->connection, self->owner->object, from, self->end - from) &&
           (self->next > from || error_set(&link->err, ERROR_TRANSIENT, "no bytes came"));
}

/* A try that brought new bytes was no failure of the connection's, so the next follows at once. */
static bool fetch(fetcher *self)
{
    for (batchrun_tries tries = {0}; self->next < self->end;) {
        const uint64_t before = self->next;
        if ((self->owner->object->ranges ? try_range : try_stream)(self))
            continue;
        if (self->next > before && self->link->err.class == ERROR_TRANSIENT)
            tries = (batchrun_tries){0};
        else if (!remote_link_again(self->link, &tries))
            return false;
    }
    return true;
}

static bool claim(fetcher *self)
{
    read_ahead *const ahead = self->owner;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->cancelled && ahead->claimed < ahead->end && !has_room(ahead, ahead->claimed))
        pthread_cond_wait(&ahead->freed, &ahead->lock);
    const bool any = !ahead->cancelled && ahead->claimed < ahead->end;
    self->next = ahead->claimed;
    if (any)
        ahead->claimed = ahead->object->ranges
                             ? self->next + size_min(ahead->block_size, ahead->end - self->next)
                             : ahead->end;
    self->end = ahead->claimed;
    pthread_mutex_unlock(&ahead->lock);
    return any;
}

/* Nothing will come from the fetcher's next byte on. */
static void end_object(const fetcher *self, const remote_link *failed)
{
    read_ahead *const ahead = self->owner;
    pthread_mutex_lock(&ahead->lock);
    if (self->next < ahead->end) {
        ahead->end = self->next;
        ahead->failed = failed;
    }
    pthread_cond_signal(&ahead->arrived);
    pthread_mutex_unlock(&ahead->lock);
}

static void keep_fetching(void *argument, unsigned index)
{
    (void)index;
    fetcher *const self = argument;
    bool ok = true;
    while (ok && claim(self)) {
        ok = fetch(self);
        if (!ok || !self->owner->object->ranges)
            end_object(self, ok ? NULL : self->link);
    }
}

static void *fetch_blocks(void *argument)
{
    executor_call_guarded(keep_fetching, argument, 0);
    return NULL;
}

/* ---- The reader ---- */

/* Fewer threads than were wanted do the same work. Returns an errno value if there is none. */
static int start_fetchers(read_ahead *self, const remote_settings *settings,
                          const batchrun_source *source, remote_link *links, size_t wanted)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int code = 0;
    while (!code && self->fetcher_count < wanted) {
        fetcher *const next = &self->fetchers[self->fetcher_count];
        *next = (fetcher){.owner = self, .link = &links[self->fetcher_count]};
        remote_link_prepare(next->link, settings, source);
        next->link->stop = &self->cancelled;
        next->link->take = self->object->ranges ? store : store_what_is_new;
        next->link->argument = next;
        code = pthread_create(&next->thread, &attributes, fetch_blocks, next);
        self->fetcher_count += !code;
    }
    pthread_attr_destroy(&attributes);
    return self->fetcher_count ? 0 : code;
}

read_ahead *read_ahead_start(const remote_settings *settings, const batchrun_source *source,
                             remote_link *links, const batchrun_object *object, uint64_t offset,
                             error *err)
{
    const uint64_t left = object->ranges ? object->size - offset : 1;
    const size_t block_size = size_min(
        settings->block_size, size_max(SMALLEST_BLOCK, (left - 1) / settings->connections + 1));
    const size_t wanted = size_min(settings->connections, (left - 1) / block_size + 1);
    const size_t blocks = ring_blocks(settings->connections);
    read_ahead *const self = memory_zeroed(1, sizeof *self);
    *self = (read_ahead){
        .object = object,
        .start = offset,
        .block_size = block_size,
        .blocks = blocks,
        .fetchers = memory_zeroed(wanted, sizeof(fetcher)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .arrived = PTHREAD_COND_INITIALIZER,
        .freed = PTHREAD_COND_INITIALIZER,
        .reached = memory_zeroed(blocks, sizeof(uint64_t)),
        .position = offset,
        .claimed = offset,
        .end = object->ranges ? object->size : UINT64_MAX,
    };
    self->ring = region_map(blocks * block_size);
    const int code = self->ring ? start_fetchers(self, settings, source, links, wanted) : errno;
    if (!code)
        return self;
    read_ahead_end(self);
    error_system(err, code, "cannot start to download");
    return NULL;
}

/* With the lock held. Returns how many bytes lie together at the reader's position. */
static size_t await_bytes(read_ahead *self, const struct timespec *until)
{
    const uint64_t *const reached = &self->reached[block_of(self, self->position) % self->blocks];
    while (*reached <= self->position && self->position < self->end)
        if (pthread_cond_clockwait(&self->arrived, &self->lock, CLOCK_MONOTONIC, until))
            return 0;
    return self->position < self->end ? *reached - self->position : 0;
}

const remote_link *read_ahead_take(read_ahead *self, char *data, size_t size, source_bytes *got)
{
    const int64_t deadline = clock_steady() + READER_WAIT;
    const struct timespec until = {deadline / SECOND, deadline % SECOND};
    *got = (source_bytes){0};
    pthread_mutex_lock(&self->lock);
    for (size_t count = 0; got->size < size && (count = await_bytes(self, &until));) {
        count = size_min(count, size - got->size);
        pthread_mutex_unlock(&self->lock);
        memcpy(data + got->size, place_of(self, self->position), count);
        pthread_mutex_lock(&self->lock);
        if (count == left_in_block(self, self->position))
            pthread_cond_broadcast(&self->freed);
        self->position += count;
        got->size += count;
    }
    const bool at_end = self->position == self->end;
    const remote_link *const failed = at_end && !got->size ? self->failed : NULL;
    got->ended = at_end && !self->failed;
    pthread_mutex_unlock(&self->lock);
    return failed;
}

void read_ahead_end(read_ahead *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->cancelled = 1;
    pthread_cond_broadcast(&self->freed);
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < self->fetcher_count; i++) {
        pthread_join(self->fetchers[i].thread, NULL);
        fingerprint_free(&self->fetchers[i].print);
    }
    region_unmap(self->ring, self->blocks * self->block_size);
    free(self->fetchers);
    free(self->reached);
    free(self);
}
