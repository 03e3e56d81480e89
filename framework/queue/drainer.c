/* One thread does all the talking to the queue, in exchanges. An exchange is one transaction, and
 * so one sync: it records the outcomes that have come in, and leases parcels for the idle workers.
 * No worker waits for a sync of its own.
 *
 * If parcels are quick, it also leases as many ahead as will be used within a moment, and lets
 * outcomes gather for that long. Those that turn out not to be needed go back, so that a slow item
 * keeps nothing from another process, and a waiting key can still take a newer payload.
 *
 * On a server, an exchange that finds other drainers at work leaves a stock of parcels. While that
 * lasts, exchanges run side by side, and only one that has to move an item takes the whole queue.
 *
 * With nothing to do, it sleeps until the next item is due or the storage changes. */
#include "queue/drainer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/pause.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MOMENT (20 * MILLISECOND)
#define MOST_AHEAD 128
#define MOST_BYTES_AHEAD (2 * DRAINER_PARCEL_BYTES)
#define STOCKED_PARCELS 64
#define STOCKED_ITEMS 1024
/* Neither a stop nor the death of another owner wakes anyone. */
#define CHECK_INTERVAL (100 * MILLISECOND)
/* A run that was killed just before this one may hold its items for a little longer. */
#define TIME_TO_DIE (300 * MILLISECOND)

/* One transaction, which runs without the lock. */
typedef struct {
    parcel_list reported, surplus, leased;
    int64_t acknowledge; /* up to this number, if not 0 */
    bool unfinished;     /* the acknowledgement needs another exchange */
    size_t needed, wanted, most;
    size_t bytes_ready;
    bool side_by_side;
    queue_outlook outlook;
} exchange;

struct drainer {
    drainer_settings settings;
    queue_holder holder; /* the thread's */
    int alarm, changes;  /* descriptors that wake the thread */
    pthread_t thread;
    int64_t opened;

    pthread_mutex_t lock;
    pthread_cond_t exchanged;
    parcel_list ready, reported;
    size_t most;  /* items in a parcel; 0 until the first is asked for */
    size_t busy;  /* parcels that workers have */
    size_t ahead; /* how many more should be ready than there are idle workers */
    int64_t last_taken, checkpoint_asked, to_acknowledge, acknowledged; /* numbers of leases */
    size_t unacknowledged; /* items taken since a checkpoint was asked for */
    uint64_t news;         /* counts the events after which the queue needs another look */
    uint64_t news_seen;    /* by the last exchange that left nothing to take */
    int64_t last_exchange, next_look;
    int64_t held, deaths;
    bool stocked, drained, closing, failed;
    bool ended; /* a worker has been told so; what is leased after that would never run */
    error failure;
};

/* ---- An exchange ---- */

static bool record_parcel(drainer *self, parcel *done, error *err)
{
    queue *const source = &self->settings.source;
    queue_lease lease = done->lease; /* the exchange may have to be repeated */
    for (size_t i = 0; done->failures && i < done->taken.count; i++)
        if (done->failures[i].reason &&
            !queue_fail(source, &self->holder, &lease, done->taken.items[i].place,
                        done->failures[i].reason, done->failures[i].for_good, err))
            return false;
    bool more = false;
    return self->settings.acknowledgement != BATCHRUN_AT_SETTLE ||
           queue_complete(source, &self->holder, done->lease.number, done->lease.number, &more,
                          err);
}

static bool record_outcomes(drainer *self, exchange *deal, error *err)
{
    queue *const source = &self->settings.source;
    bool ok = queue_confirm(source, &self->holder, err);
    for (parcel *each = deal->reported.first; ok && each; each = each->next)
        ok = record_parcel(self, each, err);
    for (const parcel *each = deal->surplus.first; ok && each; each = each->next)
        ok = queue_return(source, &self->holder, &each->lease, err);
    return ok && (!deal->acknowledge || queue_complete(source, &self->holder, 0, deal->acknowledge,
                                                       &deal->unfinished, err));
}

/* One that would not serve the next exchange is not worth making. */
static bool leave_stock(drainer *self, exchange *deal, error *err)
{
    queue *const source = &self->settings.source;
    const size_t parcels = size_min(STOCKED_PARCELS, STOCKED_ITEMS / size_max(deal->most, 1));
    if (!source->storage->concurrent || deal->side_by_side || !deal->outlook.others_hold ||
        deal->outlook.wait || deal->outlook.stocked || !deal->wanted || parcels <= deal->wanted)
        return true;
    deal->outlook.stocked = true;
    return queue_stock(source, parcels, deal->most, DRAINER_PARCEL_BYTES, err);
}

static bool lease_parcels(drainer *self, exchange *deal, error *err)
{
    queue *const source = &self->settings.source;
    bool ok = queue_reclaim(source, &self->holder, err);
    while (ok && deal->leased.count < deal->wanted &&
           (deal->leased.count < deal->needed ||
            deal->bytes_ready + deal->leased.bytes < MOST_BYTES_AHEAD)) {
        parcel *const next = memory_zeroed(1, sizeof *next);
        ok = queue_take(source, &self->holder, deal->most, DRAINER_PARCEL_BYTES, &next->pool,
                        &next->lease, &next->taken, err);
        if (!ok || !next->taken.count) {
            parcel_free(next);
            break;
        }
        parcels_push(&deal->leased, next);
    }
    return ok && queue_look_ahead(source, &self->holder, &deal->outlook, err) &&
           leave_stock(self, deal, err);
}

static size_t idle_workers(const drainer *self)
{
    return self->most && !self->ended ? self->settings.workers - self->busy : 0;
}

static size_t worth_leasing_ahead(const drainer *self)
{
    int64_t slowest = 1;
    for (const parcel *each = self->reported.first; each; each = each->next)
        slowest = each->duration > slowest ? each->duration : slowest;
    if (!self->reported.count || slowest > MOMENT)
        return 0;
    return size_min(MOST_AHEAD, self->settings.workers * (size_t)(2 * MOMENT / slowest));
}

static exchange plan_exchange(drainer *self)
{
    exchange deal = {.most = self->most};
    const size_t idle = idle_workers(self);
    self->ahead = worth_leasing_ahead(self);
    parcels_move(&self->reported, SIZE_MAX, &deal.reported);
    if (!self->ahead) {
        parcel_list kept = {0};
        parcels_move(&self->ready, idle, &kept);
        deal.surplus = self->ready;
        self->ready = kept;
    }
    deal.acknowledge = self->to_acknowledge > self->acknowledged ? self->to_acknowledge : 0;
    deal.needed = idle - size_min(idle, self->ready.count);
    deal.wanted = idle + self->ahead - size_min(idle + self->ahead, self->ready.count);
    deal.bytes_ready = self->ready.bytes;
    deal.side_by_side = self->stocked && !deal.surplus.count;
    return deal;
}

static void adopt_exchange(drainer *self, exchange *deal, uint64_t news)
{
    /* Side by side it has not seen all there is, so it needs another look before it rests. */
    const queue_outlook outlook = deal->side_by_side ? (queue_outlook){0} : deal->outlook;
    const int64_t now = clock_steady();
    const int64_t wait =
        outlook.others_hold && outlook.wait > CHECK_INTERVAL ? CHECK_INTERVAL : outlook.wait;
    self->stocked = self->settings.source.storage->concurrent && deal->outlook.stocked &&
                    deal->leased.count == deal->wanted;
    parcels_move(&deal->leased, SIZE_MAX, &self->ready);
    if (deal->acknowledge && !deal->unfinished)
        self->acknowledged = deal->acknowledge;
    self->news_seen = wait ? news : 0;
    self->last_exchange = now;
    self->next_look = wait < QUEUE_NEVER - now ? now + wait : QUEUE_NEVER;
    self->held = self->holder.held;

    self->deaths = self->settings.source.deaths;
    self->drained = outlook.empty && !self->settings.follows &&
                    (!outlook.others_hold || now - self->opened > TIME_TO_DIE);
}

static void empty_descriptor(int descriptor)
{
    char events[4096];
    while (read(descriptor, events, sizeof events) > 0)
        continue;
}

static bool transact(drainer *self, exchange *deal, error *err)
{
    queue *const source = &self->settings.source;
    const queue_holder holder = self->holder;
    const int64_t deaths = source->deaths;
    for (batchrun_tries tries = {0};;) {
        if ((deal->side_by_side ? queue_begin_side_by_side : queue_begin)(source, err) &&
            queue_end(source, record_outcomes(self, deal, err) && lease_parcels(self, deal, err),
                      err))
            return true;
        self->holder = holder;
        source->deaths = deaths;
        parcels_free(&deal->leased);
        deal->side_by_side = false;
        if (!source->needs_turn && !queue_recover(source, &tries, err))
            return false;
    }
}

static void run_exchange(drainer *self)
{
    exchange deal = plan_exchange(self);
    const uint64_t news = ++self->news;
    error err;
    pthread_mutex_unlock(&self->lock);
    empty_descriptor(self->changes);
    const bool ok = transact(self, &deal, &err);
    parcels_free(&deal.reported);
    parcels_free(&deal.surplus);
    pthread_mutex_lock(&self->lock);
    if (ok)
        adopt_exchange(self, &deal, news);
    else
        self->failure = err;
    self->failed = !ok;
    parcels_free(&deal.leased);
    pthread_cond_broadcast(&self->exchanged);
}

/* ---- The thread ---- */

static bool is_hungry(const drainer *self)
{
    const size_t idle = idle_workers(self);
    return self->ready.count < idle ||
           (self->ready.count < idle + self->ahead / 4 && self->ready.bytes < DRAINER_PARCEL_BYTES);
}

static bool has_seen_all(const drainer *self)
{
    return self->news_seen == self->news;
}

/* On the steady clock. */
static int64_t next_exchange(const drainer *self)
{
    if (self->to_acknowledge > self->acknowledged || (is_hungry(self) && !has_seen_all(self)))
        return 0;
    const int64_t look = is_hungry(self) ? self->next_look : QUEUE_NEVER;
    const bool untidy = self->reported.count || self->ready.count > idle_workers(self);
    return untidy && self->last_exchange + MOMENT < look ? self->last_exchange + MOMENT : look;
}

static void doze(drainer *self, int64_t duration)
{
    struct pollfd watched[] = {{self->alarm, POLLIN, 0},
                               {is_hungry(self) ? self->changes : -1, POLLIN, 0}};
    pthread_mutex_unlock(&self->lock);
    ppoll(watched, COUNT_OF(watched), &(struct timespec){duration / SECOND, duration % SECOND},
          NULL);
    empty_descriptor(self->alarm);
    pthread_mutex_lock(&self->lock);
    self->news += watched[1].revents != 0;
}

static void *serve(void *argument)
{
    drainer *const self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->closing && !self->failed) {
        const int64_t wait = next_exchange(self) - clock_steady();
        if (wait > 0)
            doze(self, wait);
        else
            run_exchange(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void wake(const drainer *self)
{
    eventfd_write(self->alarm, 1);
}

/* ---- The workers' side ---- */

static void await_exchange(drainer *self)
{
    pause_on(&self->exchanged, &self->lock, clock_steady() + CHECK_INTERVAL);
}

/* False if there is no answer yet. */
static bool find_answer(const drainer *self, drainer_answer *answer)
{
    const batchrun_acknowledgement when = self->settings.acknowledgement;
    const bool starved = !self->ready.count && has_seen_all(self);
    if (self->settings.stopping(self->settings.argument))
        *answer = DRAINER_STOPPED;
    else if (self->ended)
        *answer = DRAINER_ENDED;
    else if (when == BATCHRUN_AT_CHECKPOINT && self->checkpoint_asked < self->last_taken &&
             (starved || self->unacknowledged >= QUEUE_BATCH_KEYS))
        *answer = DRAINER_CHECKPOINT;
    else if (self->ready.count)
        *answer = DRAINER_PARCEL;
    else if (starved && !self->busy && (!self->held || when == BATCHRUN_AT_END))
        *answer = self->drained ? DRAINER_ENDED : DRAINER_IDLE;
    else
        return false;
    return true;
}

static parcel *hand_out(drainer *self)
{
    const bool was_hungry = is_hungry(self);
    parcel *const next = parcels_pop(&self->ready);
    next->duration = clock_steady();
    self->busy++;
    self->last_taken = next->lease.number;
    self->unacknowledged += next->taken.count;
    if (is_hungry(self) && !was_hungry)
        wake(self);
    return next;
}

static bool unlock_with_outcome(drainer *self, error *err)
{
    const bool ok = !self->failed;
    if (!ok)
        *err = self->failure;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

bool drainer_take(drainer *self, size_t most, drainer_answer *answer, parcel **taken, error *err)
{
    pthread_mutex_lock(&self->lock);
    if (!self->most)
        wake(self);
    self->most = most;
    while (!self->failed && !find_answer(self, answer))
        await_exchange(self);
    *taken = !self->failed && *answer == DRAINER_PARCEL ? hand_out(self) : NULL;
    self->ended |= !self->failed && *answer == DRAINER_ENDED;
    if (!self->failed && *answer == DRAINER_CHECKPOINT) {
        self->checkpoint_asked = self->last_taken;
        self->unacknowledged = 0;
    }
    return unlock_with_outcome(self, err);
}

void drainer_await(drainer *self)
{
    pthread_mutex_lock(&self->lock);
    for (drainer_answer answer = DRAINER_IDLE;
         !self->failed && (!find_answer(self, &answer) || answer == DRAINER_IDLE);)
        await_exchange(self);
    pthread_mutex_unlock(&self->lock);
}

void drainer_report(drainer *self, parcel *done)
{
    done->duration = clock_steady() - done->duration;
    pthread_mutex_lock(&self->lock);
    parcels_push(&self->reported, done);
    self->busy--;
    self->news++;
    if (self->reported.count == 1 || is_hungry(self))
        wake(self);
    pthread_mutex_unlock(&self->lock);
}

bool drainer_acknowledge(drainer *self, int64_t number, error *err)
{
    pthread_mutex_lock(&self->lock);
    if (number > self->to_acknowledge) {
        self->to_acknowledge = number;
        wake(self);
    }
    while (!self->failed && self->acknowledged < number)
        await_exchange(self);
    return unlock_with_outcome(self, err);
}

int64_t drainer_deaths(drainer *self)
{
    pthread_mutex_lock(&self->lock);
    const int64_t deaths = self->deaths;
    pthread_mutex_unlock(&self->lock);
    return deaths;
}

/* ---- Its life ---- */

static void release(drainer *self)
{
    file_close(self->alarm);
    file_close(self->changes);
    parcels_free(&self->ready);
    parcels_free(&self->reported);
    pthread_cond_destroy(&self->exchanged);
    free(self);
}

static bool start(drainer *self, error *err)
{
    queue_storage *const storage = self->settings.source.storage;
    if (self->alarm < 0)
        return error_system(err, errno, "cannot make an event descriptor");
    if (!storage->operations->watch(storage, &self->changes, err))
        return false;
    const int code = pthread_create(&self->thread, NULL, serve, self);
    return !code || error_system(err, code, "cannot start a thread");
}

drainer *drainer_open(const drainer_settings *settings, error *err)
{
    drainer *const self = memory_zeroed(1, sizeof *self);
    *self = (drainer){
        .settings = *settings,
        .holder = {settings->owner, .hoards = settings->acknowledgement == BATCHRUN_AT_END},
        .changes = -1,
        .opened = clock_steady(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .news = 1,
    };
    pause_condition_init(&self->exchanged);
    self->alarm = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (start(self, err))
        return self;
    release(self);
    return NULL;
}

/* If this fails, the items come back as they do after a kill. */
static void resign(drainer *self)
{
    queue *const source = &self->settings.source;
    exchange last = {.reported = self->reported};
    error ignored;
    if (queue_begin(source, &ignored))
        queue_end(source,
                  (self->failed || record_outcomes(self, &last, &ignored)) &&
                      queue_resign(source, &self->holder, &ignored),
                  &ignored);
}

void drainer_close(drainer *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_mutex_unlock(&self->lock);
    wake(self);
    pthread_join(self->thread, NULL);
    if (self->holder.held || self->failed)
        resign(self);
    release(self);
}
