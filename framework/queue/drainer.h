/* Feeds a queue's items to some workers, and records what becomes of them. Any thread may call it.
 */
#pragma once

#include "queue/queue.h"

#define DRAINER_PARCEL_BYTES MIB /* and one more item */

typedef struct {
    const char *reason; /* NULL unless the attempt has failed */
    bool for_good;
} item_failure;

/* The items of one lease. */
typedef struct parcel {
    struct parcel *next;
    arena pool;
    queue_lease lease;
    queue_items taken;
    item_failure *failures; /* one for each item, or NULL */
    int64_t duration;       /* of the work on it; until that ends, when it began */
} parcel;

typedef struct {
    queue source; /* its storage is the drainer's alone until it is closed */
    int64_t owner;
    unsigned workers;
    bool follows; /* it never ends */
    batchrun_acknowledgement acknowledgement;
    bool (*stopping)(void *argument); /* asked by whoever is waiting */
    void *argument;
} drainer_settings;

typedef enum {
    DRAINER_PARCEL,
    DRAINER_CHECKPOINT, /* nothing more can happen until what was taken is acknowledged */
    DRAINER_IDLE,       /* nothing is due and nothing is under way: call `drainer_await` */
    DRAINER_ENDED,
    DRAINER_STOPPED,
} drainer_answer;

typedef struct drainer drainer;

/* NULL on failure. */
drainer *drainer_open(const drainer_settings *settings, error *err);
/* Waits for one of the answers, for one caller at a time. A parcel has at most `most` items. */
bool drainer_take(drainer *self, size_t most, drainer_answer *answer, parcel **taken, error *err);
/* Sleeps until `drainer_take` would no longer be idle. */
void drainer_await(drainer *self);
/* Notes that an item's attempt has failed, unless that is known. The reason is copied. */
void parcel_fail(parcel *self, size_t index, const char *reason, bool for_good);
/* Takes back a parcel whose items have been dealt with. */
void drainer_report(drainer *self, parcel *done);
/* Completes, durably, all the leases up to this number. They must have been reported. */
bool drainer_acknowledge(drainer *self, int64_t number, error *err);
/* How many items have died at its hands. */
int64_t drainer_deaths(drainer *self);
/* Records what has been reported, and gives up the rest. Accepts NULL. */
void drainer_close(drainer *self);
/* For a parcel that will not be reported. Accepts NULL. */
void parcel_free(parcel *self);
