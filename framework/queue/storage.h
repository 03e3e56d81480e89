/* What a queue needs of the place where it is kept. A storage knows rows and their order, and none
 * of the rules, which are in queue.c and leases.c. One thread at a time may use it. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

/* Items stand in line by the time at which they are due, and then in order of arrival. */
typedef struct {
    int64_t due, serial;
} queue_place;

#define QUEUE_DEAD INT64_C(-1) /* the due time of a dead item */

/* The places after one, up to and with another. */
typedef struct {
    queue_place after, last;
} queue_range;

enum {
    ITEM_RENEWED = 1U << 0,  /* it got a new payload after it was leased */
    ITEM_RETRYING = 1U << 1, /* its due time comes from a failure */
    ITEM_DYING = 1U << 2,    /* it has no attempt left, and waits for the failure handler */
};

typedef struct {
    batchrun_slice key, payload; /* with padding, if they come from `scan` */
    queue_place place;
    int64_t first_add, last_add; /* of those that this payload stands for */
    int64_t failures, first_failure;
    unsigned flags;
    const char *last_error; /* or NULL */
    int64_t witness;        /* of a dead item: that of the policy under which it died */
} queue_item;

/* All the items in a range, lent together. */
typedef struct {
    int64_t owner;  /* 0 once it has been returned */
    int64_t number; /* among its owner's, from 1 */
    queue_range range;
    int64_t count;
    int64_t company; /* if not 0, whoever holds it may hold only this many items in all */
    int64_t crashes; /* of owners that held nothing else */
    bool resigned;   /* its owner has ended in good order */
} queue_lease;

typedef struct {
    int64_t waiting, running, retrying, dead;
    int64_t coalesced; /* adds that were replaced before they ran, ever */
} queue_counts;

/* What is known of one queue as a whole. */
typedef struct {
    int64_t id;          /* the storage's; 0 until it is first saved */
    queue_place head;    /* every living item up to here is in a lease */
    int64_t serial;      /* the last that was given out */
    int64_t time;        /* the latest that the queue has seen */
    int64_t skew;        /* how far the clock has gone back in all */
    queue_counts counts; /* but for `running`, which only the leases tell */
} queue_line;

typedef struct {
    queue_range range;
    size_t most;       /* items */
    size_t most_bytes; /* it ends with the item that reaches this */
    unsigned flags;    /* that an item must have */
} queue_scan;

typedef struct {
    queue_item *items;
    size_t count;
    size_t bytes; /* of memory */
} queue_items;

typedef struct {
    int64_t owner;
    int64_t first_number, last_number;
    size_t most;
    bool
        claims; /* it passes over those that another transaction has claimed, and claims the rest */
} lease_filter;

typedef struct {
    queue_lease *items;
    size_t count;
} queue_leases;

/* One that is alone excludes all others that write to the same queue. Those that are side by side
 * exclude only that kind; they change no queue_line, and only leases that they own or claim. */
typedef enum { QUEUE_READING, QUEUE_SIDE_BY_SIDE, QUEUE_ALONE } queue_access;

typedef struct queue_storage queue_storage;

/* All but `close` come between `begin` and `end`. `line` is the id of a queue_line. Results live in
 * the arena passed. */
typedef struct {
    bool (*begin)(queue_storage *, queue_access, error *);
    /* Commits durably if `succeeded`, and otherwise undoes all. Returns whether it committed. */
    bool (*end)(queue_storage *, bool succeeded, error *);

    /* After that has failed: whether the whole transaction should be tried again now. */
    bool (*recover)(queue_storage *, batchrun_tries *, error *);

    /* Gives zeros for a queue that has never been saved. */
    bool (*load_line)(queue_storage *, const char *name, queue_line *, error *);
    bool (*save_line)(queue_storage *, const char *name, queue_line *, error *);

    /* Fills in the place, flags and first add of each item whose key is stored. */
    bool (*find)(queue_storage *, int64_t line, queue_items, error *);
    /* In the order of their places. */
    bool (*scan)(queue_storage *, int64_t line, const queue_scan *, arena *, queue_items *,
                 error *);
    /* Each replaces the item with its key, if there is one. */
    bool (*put)(queue_storage *, int64_t line, queue_items, error *);
    bool (*erase)(queue_storage *, int64_t line, queue_range, error *);

    /* The least owner of a lease that is above `*owner`, or 0. */
    bool (*next_owner)(queue_storage *, int64_t line, int64_t *owner, error *);
    /* In the order of their ranges. */
    bool (*leases)(queue_storage *, int64_t line, lease_filter, arena *, queue_leases *, error *);
    /* A lease is known by its owner and the start of its range. A count of 0 removes it. */
    bool (*put_lease)(queue_storage *, int64_t line, const queue_lease *, error *);
    /* Whether an owner, or any program that it has started, may still be running. */
    bool (*is_alive)(queue_storage *, int64_t owner, bool *alive, error *);

    /* How far a producer has come. No bytes mean that there is no mark. */
    bool (*load_mark)(queue_storage *, const char *producer, arena *, batchrun_slice *, error *);
    bool (*save_mark)(queue_storage *, const char *producer, batchrun_slice, error *);

    /* Outside a transaction: gives a new descriptor that does not block, and that has something to
     * read whenever a queue may have changed. */
    bool (*watch)(queue_storage *, int *descriptor, error *);
    void (*close)(queue_storage *);
} queue_storage_operations;

struct queue_storage {
    const queue_storage_operations *operations;
    int64_t now;     /* set by `load_line`, if there is a clock that all machines share; or 0 */
    bool concurrent; /* transactions that are side by side do not wait for one another */
};

static inline bool queue_place_follows(queue_place a, queue_place b)
{
    return a.due != b.due ? a.due > b.due : a.serial > b.serial;
}
