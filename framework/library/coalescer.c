/* The coalescer: the queue's state machine on a memory storage, with threads that come and go.
 *
 * Adds go to the intake, which does without the queue's lock. The queue takes them in when nothing
 * else waits, and takes in a single key just before that key's run starts or fails, so handlers see
 * what they would if each add had gone straight to the queue.
 *
 * A thread leases one item at a time. One that finds nothing due sleeps until the next retry, and
 * ends if the queue stays empty for a moment. `wanted` tells adders that a thread could start.
 *
 * No change to a queue in memory can fail, so the results of those calls are not looked at. */
#include "library/coalescer.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "base/pause.h"
#include "base/resources.h"
#include "library/boundary.h"
#include "queue/intake.h"
#include "queue/memory_storage.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* Longer than the gaps in a burst of adds, each of which would otherwise start a thread. */
#define LINGER (10 * MILLISECOND)

struct batchrun_coalescer {
    batchrun_handlers handlers;
    unsigned most_threads;
    queue_intake *intake;
    atomic_bool wanted, closing;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t news, quiet;
    queue items;
    queue_holder holder;
    error unused;
    unsigned threads, sleepers;
    bool has_ended; /* a thread has, and has not been joined */
    pthread_t ended;
    uint64_t succeeded, failed;
};

typedef struct {
    arena pool;
    queue_lease lease;
    queue_items taken;
    batchrun_error failure;
} turn;

static void *run_thread(void *argument);

static int64_t steady_clock(void *unused)
{
    (void)unused;
    return clock_steady();
}

static void enter(batchrun_coalescer *self)
{
    pthread_mutex_lock(&self->lock);
    queue_begin(&self->items, &self->unused);
}

static void leave(batchrun_coalescer *self)
{
    queue_end(&self->items, true, &self->unused);
    pthread_mutex_unlock(&self->lock);
}

/* `until` is on the steady clock, or QUEUE_NEVER. */
static void await(batchrun_coalescer *self, pthread_cond_t *condition, int64_t until)
{
    queue_end(&self->items, true, &self->unused);
    pause_on(condition, &self->lock, until);
    queue_begin(&self->items, &self->unused);
}

static bool has_pending(const batchrun_coalescer *self)
{
    const queue_counts *const counts = &self->items.line.counts;
    return counts->waiting || counts->retrying || !queue_intake_is_empty(self->intake);
}

/* ---- Threads ---- */

/* An adder looks at `wanted` after its add, and this looks at the adds after setting it, so at
 * least one of the two sees the other. */
static void summon(batchrun_coalescer *self)
{
    if (self->closing || (!self->sleepers && self->threads == self->most_threads))
        return;
    self->wanted = true;
    if (!has_pending(self))
        return;
    pthread_t thread;
    if (self->sleepers)
        pthread_cond_signal(&self->news);
    else if (pthread_create(&thread, NULL, run_thread, self) == 0)
        self->threads++;
    else
        return;
    self->wanted = false;
}

static bool lease_one(batchrun_coalescer *self, turn *next)
{
    arena_reset(&next->pool);
    queue_take(&self->items, &self->holder, 1, SIZE_MAX, &next->pool, &next->lease, &next->taken,
               &self->unused);
    return next->taken.count;
}

static bool catch_up(batchrun_coalescer *self, const turn *current)
{
    bool moved = false;
    queue_intake_move_key(self->intake, &self->items, current->taken.items->key, &moved,
                          &self->unused);
    return moved;
}

static bool take(batchrun_coalescer *self, turn *next)
{
    if (!self->items.line.counts.waiting)
        queue_intake_move_all(self->intake, &self->items, &self->unused);
    if (!lease_one(self, next))
        return false;
    if (!catch_up(self, next))
        return true;
    queue_return(&self->items, &self->holder, &next->lease, &self->unused);
    return lease_one(self, next);
}

static void announce(const batchrun_coalescer *self, const queue_item *item, error_class class,
                     const char *reason)
{
    if (!self->handlers.failed)
        return;
    batchrun_error failure;
    batchrun_error_set(&failure, "%s", reason);
    failure.outcome = boundary_outcome(class);
    const batchrun_item shown = {sizeof shown, item->key, item->payload, item->failures};
    self->handlers.failed(self->handlers.context, &shown, &failure);
}

/* Without the lock. */
static batchrun_verdict call_handlers(const batchrun_coalescer *self, turn *current)
{
    const batchrun_handlers *const handlers = &self->handlers;
    const queue_item *const item = current->taken.items;
    if (item->flags & ITEM_DYING) {
        announce(self, item, ERROR_FATAL, item->last_error);
        return BATCHRUN_DONE;
    }
    const batchrun_item shown = {sizeof shown, item->key, item->payload, item->failures + 1};
    boundary_clear(&current->failure);
    const batchrun_verdict verdict =
        handlers->process(handlers->context, &shown, &current->failure);
    if (verdict == BATCHRUN_DONE && handlers->succeeded)
        handlers->succeeded(handlers->context, &shown);
    return verdict;
}

static void record(batchrun_coalescer *self, turn *done, batchrun_verdict verdict)
{
    const queue_item *const item = done->taken.items;
    if (verdict == BATCHRUN_DONE) {
        bool more = false;
        ++*(item->flags & ITEM_DYING ? &self->failed : &self->succeeded);
        queue_complete(&self->items, &self->holder, done->lease.number, done->lease.number, &more,
                       &self->unused);
        return;
    }
    catch_up(self, done);
    queue_fail(&self->items, &self->holder, &done->lease, item->place,
               boundary_explained(&done->failure)->message, verdict != BATCHRUN_TRY_AGAIN,
               &self->unused);
}

/* Returns false if this thread should end. Of those that wait for a retry, one is enough. */
static bool rest(batchrun_coalescer *self, bool *lingered)
{
    self->wanted = true;
    if (!queue_intake_is_empty(self->intake))
        return true;
    queue_outlook outlook;
    queue_look_ahead(&self->items, &self->holder, &outlook, &self->unused);
    if (outlook.empty && !self->holder.held)
        pthread_cond_broadcast(&self->quiet);
    if (*lingered && (outlook.empty || self->sleepers))
        return false;
    const int64_t wait = *lingered || outlook.wait < LINGER ? outlook.wait : LINGER;
    *lingered = true;
    self->sleepers++;
    await(self, &self->news, clock_steady() + wait);
    self->sleepers--;
    return true;
}

/* With the lock, for one who is counted among the threads until it returns. */
static void serve(batchrun_coalescer *self)
{
    turn current = {0};
    for (bool lingered = false; !self->closing;) {
        if (take(self, &current)) {
            summon(self);
            leave(self);
            const batchrun_verdict verdict = call_handlers(self, &current);
            enter(self);
            record(self, &current, verdict);
            lingered = false;
        } else if (!rest(self, &lingered)) {
            break;
        }
    }
    arena_free(&current.pool);
    self->threads--;
    /* A sleeper that stays may have planned to wake later than the next retry is due. */
    pthread_cond_signal(&self->news);
    pthread_cond_broadcast(&self->quiet);
}

/* Each thread joins the one that ended before it, and the close joins the last. */
static void *run_thread(void *argument)
{
    batchrun_coalescer *const self = argument;
    enter(self);
    serve(self);
    const bool joins = self->has_ended;
    const pthread_t earlier = self->ended;
    self->has_ended = true;
    self->ended = pthread_self();
    leave(self);
    if (joins)
        pthread_join(earlier, NULL);
    return NULL;
}

/* ---- The interface ---- */

batchrun_coalescer *batchrun_coalescer_open(const batchrun_handlers *handlers,
                                            const batchrun_retry *retry, unsigned threads,
                                            batchrun_error *told)
{
    backoff policy;
    batchrun_handlers adopted;
    if (!boundary_adopt_handlers(&adopted, handlers, told) ||
        !boundary_adopt_retry(&policy, retry, told))
        return NULL;
    batchrun_coalescer *const self = memory_zeroed(1, sizeof *self);
    *self = (batchrun_coalescer){.handlers = adopted,
                                 .most_threads = threads ?: cpu_cores(),
                                 .intake = queue_intake_new(),
                                 .wanted = true,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .items = queue_named(queue_memory_storage_new(), "memory"),
                                 .holder.owner = 1};
    self->items.clock = steady_clock;
    self->items.policy = (queue_policy){policy, .announces = true};
    pause_condition_init(&self->news);
    pause_condition_init(&self->quiet);
    return self;
}

bool batchrun_coalescer_add(batchrun_coalescer *self, batchrun_slice key, batchrun_slice payload,
                            batchrun_error *told)
{
    const char *const objection =
        self->closing ? "it is being closed" : queue_batch_objection(key, payload);
    if (objection)
        return boundary_refuse(told, "cannot add the item: %s", objection);
    const bool full = queue_intake_add(self->intake, key, payload);
    if (full || (self->wanted && atomic_exchange(&self->wanted, false))) {
        enter(self);
        if (full)
            queue_intake_move_all(self->intake, &self->items, &self->unused);
        summon(self);
        leave(self);
    }
    return true;
}

bool coalescer_add_later(batchrun_coalescer *self, batchrun_slice key, batchrun_slice payload,
                         int64_t delay)
{
    enter(self);
    const bool ok =
        !self->closing && queue_add_later(&self->items, key, payload, delay, &self->unused);
    summon(self);
    leave(self);
    return ok;
}

void batchrun_coalescer_wait(batchrun_coalescer *self)
{
    enter(self);
    while (!self->closing && (has_pending(self) || self->holder.held)) {
        if (!self->threads)
            summon(self);
        if (self->threads) {
            await(self, &self->quiet, QUEUE_NEVER);
        } else { /* The system has no thread to give. */
            self->threads++;
            serve(self);
        }
    }
    leave(self);
}

void batchrun_coalescer_figures(batchrun_coalescer *self, batchrun_figures *figures)
{
    const resource_meter process = resources_start();
    enter(self);
    queue_intake_move_all(self->intake, &self->items, &self->unused);
    const queue_counts *const counts = &self->items.line.counts;
    const batchrun_figures whole = {
        .size = size_min(figures->size, sizeof whole),
        .waiting = (uint64_t)counts->waiting,
        .running = (uint64_t)self->holder.held,
        .retrying = (uint64_t)counts->retrying,
        .succeeded = self->succeeded,
        .failed = self->failed,
        .coalesced = (uint64_t)counts->coalesced,
        .threads = self->threads,
        .cpu_time = process.before.cpu_time,
        .memory = process.most_seen,
        .peak_memory = process.before.peak_memory,
    };
    leave(self);
    memcpy(figures, &whole, whole.size);
}

static void announce_the_rest(batchrun_coalescer *self)
{
    queue_range rest = QUEUE_ALL_LIVING;
    queue_items left = {0};
    do {
        arena pool = {0};
        enter(self);
        queue_intake_move_all(self->intake, &self->items, &self->unused);
        queue_list(&self->items, &rest, &pool, &left, &self->unused);
        leave(self);
        for (const queue_item *item = left.items; item < left.items + left.count; item++)
            if (item->flags & ITEM_DYING)
                announce(self, item, ERROR_FATAL, item->last_error);
            else
                announce(self, item, ERROR_STOPPED, BOUNDARY_LEFT_WAITING);
        arena_free(&pool);
    } while (left.count);
}

void coalescer_halt(batchrun_coalescer *self)
{
    enter(self);
    self->closing = true;
    pthread_cond_broadcast(&self->news);
    while (self->threads)
        await(self, &self->quiet, QUEUE_NEVER);
    leave(self);
    if (self->has_ended)
        pthread_join(self->ended, NULL);
    announce_the_rest(self);
}

void batchrun_coalescer_close(batchrun_coalescer *self)
{
    if (!self)
        return;
    if (!self->closing)
        coalescer_halt(self);
    queue_intake_free(self->intake);
    self->items.storage->operations->close(self->items.storage);
    pthread_cond_destroy(&self->news);
    pthread_cond_destroy(&self->quiet);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
