/* A durable queue in which each key has at most one payload, the newest.
 *
 *     queue notifications = queue_named(storage, "notifications");
 *     ok = queue_begin(&notifications, err) &&
 *          queue_end(&notifications, queue_add(&notifications, &batch, err), err);
 *
 * Any number of changes may share one transaction, and so one sync. After a failure the transaction
 * must be ended as failed, and a holder that took part in it is of no more use. */
#pragma once

#include "base/backoff.h"
#include "base/buffer.h"
#include "queue/batch.h"
#include "queue/storage.h"

#define QUEUE_NEVER INT64_MAX
#define QUEUE_ALL_DEAD ((queue_range){{QUEUE_DEAD, 0}, {QUEUE_DEAD, INT64_MAX}})
#define QUEUE_ALL_LIVING ((queue_range){{0, 0}, {QUEUE_NEVER, INT64_MAX}})

typedef struct {
    backoff retry;
    int64_t crashes;  /* an item is dead once this many owners have died holding it alone */
    int64_t debounce; /* an item waits until it has had no add for this long, */
    int64_t max_wait; /* but no longer than this after its first */
    bool announces;   /* an item is leased once more before it is dead, as ITEM_DYING */
    int64_t witness;  /* any number, which is kept with the items that die */
} queue_policy;

typedef struct {
    queue_storage *storage;
    const char *name;
    int64_t (*clock)(void *argument); /* nanoseconds since 1970; or NULL */
    void *clock_argument;
    queue_policy policy; /* only for those who take items */
    int64_t deaths;      /* that came about through this value */
    /* Is told of each of those once it has been committed; or NULL. */
    void (*report_death)(void *argument, batchrun_slice key, const char *reason);
    void *report_argument;
    /* During a transaction: */
    queue_line line;
    queue_access access;
    buffer unreported; /* the keys and reasons of its deaths */
    bool changed;
    bool needs_turn; /* it was side by side, and has to change the line; this outlasts its end */
    arena pool;
} queue;

/* One who takes items. Start with an owner that has never been used, and zeros. */
typedef struct {
    int64_t owner;
    bool hoards; /* it completes nothing before its end, so it cannot keep suspects apart */
    int64_t last_number;
    int64_t held;    /* items */
    int64_t company; /* the least of its leases', or 0 */
} queue_holder;

/* What there is beyond the items that could be taken. */
typedef struct {
    int64_t wait;     /* until the next is due; QUEUE_NEVER if that depends on no clock */
    bool empty;       /* no item waits, whether due or not */
    bool others_hold; /* a living owner other than this one has items */
    bool stocked;     /* the next items are in a lease without an owner */
} queue_outlook;

/* On the storage's clock, or else the wall clock. The storage and the name are borrowed. */
queue queue_named(queue_storage *storage, const char *name);
bool queue_begin(queue *self, error *err);
bool queue_begin_reading(queue *self, error *err);
/* For a holder: waits for no other that has begun so. `queue_take` then gives only what is in
 * stock, and `queue_reclaim` does nothing. The end fails, with `needs_turn`, if an item was to be
 * moved. */
bool queue_begin_side_by_side(queue *self, error *err);
/* Commits if `succeeded`, and otherwise undoes all. Returns whether it committed. */
bool queue_end(queue *self, bool succeeded, error *err);

/* After a failed transaction: whether to try it again, with any holder as it was before. */
bool queue_recover(queue *self, batchrun_tries *tries, error *err);

bool queue_add(queue *self, const queue_batch *batch, error *err);
/* Their keys differ, and their arrivals are the numbers below `count`. `replaced` adds came before
 * them and have been coalesced already. */
bool queue_add_entries(queue *self, const queue_add_entry *entries, size_t count, size_t replaced,
                       error *err);
/* Adds a key that is not stored, to be due after `delay`. */
bool queue_add_later(queue *self, batchrun_slice key, batchrun_slice payload, int64_t delay,
                     error *err);

/* Fails if the holder was taken for dead and has lost its items. It must then change nothing. */
bool queue_confirm(queue *self, const queue_holder *holder, error *err);
/* Leases the first items that are due: at most `most`, of about `most_bytes`. There may be none. */
bool queue_take(queue *self, queue_holder *holder, size_t most, size_t most_bytes, arena *pool,
                queue_lease *lease, queue_items *taken, error *err);
/* Unless some are in stock, puts the next items that are due there, in up to `leases` leases of
 * `most`. They still count as waiting, and can be taken side by side. */
bool queue_stock(queue *self, size_t leases, size_t most, size_t most_bytes, error *err);
/* Ends an attempt at one item of a lease. With `for_good` it gets no other. */
bool queue_fail(queue *self, queue_holder *holder, queue_lease *lease, queue_place place,
                const char *reason, bool for_good, error *err);
/* What is left in the holder's leases of these numbers has succeeded. It stops after about
 * QUEUE_BATCH_KEYS items, and then sets `*more`. */
bool queue_complete(queue *self, queue_holder *holder, int64_t first_number, int64_t last_number,
                    bool *more, error *err);
/* Puts a lease's items back in their places, untried. */
bool queue_return(queue *self, queue_holder *holder, const queue_lease *lease, error *err);
/* Leaves the holder's leases for `queue_reclaim`. Until then, they can still be completed. */
bool queue_resign(queue *self, const queue_holder *holder, error *err);
/* Returns the leases of other owners that have resigned or died. */
bool queue_reclaim(queue *self, const queue_holder *holder, error *err);
bool queue_look_ahead(queue *self, const queue_holder *holder, queue_outlook *outlook, error *err);

/* Items of an owner that is gone count as waiting. */
bool queue_count(queue *self, queue_counts *counts, error *err);
/* The first few items in a range, which is then what is left of it. They live in `pool`. There are
 * none once all have been listed. The dead come in the order of their deaths. */
bool queue_list(queue *self, queue_range *rest, arena *pool, queue_items *listed, error *err);
/* How many dead items have the policy's witness. */
bool queue_count_witnessed(queue *self, int64_t *count, error *err);
/* Puts items that were listed in this transaction at the end of the line, with all attempts. */
bool queue_revive(queue *self, queue_items dead, error *err);
/* Removes items that follow one another in a listing of the dead, made in this transaction. */
bool queue_discard(queue *self, queue_items dead, error *err);
