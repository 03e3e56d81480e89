/* Feeds a queue's items to some workers, and records what becomes of them. Any thread may call it.
 */
#pragma once

#include "queue/parcel.h"
#include "queue/queue.h"

#define DRAINER_PARCEL_BYTES MIB /* and one more item */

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
/* Takes back a parcel whose items have been dealt with. */
void drainer_report(drainer *self, parcel *done);
/* Completes, durably, all the leases up to this number. They must have been reported. */
bool drainer_acknowledge(drainer *self, int64_t number, error *err);
/* How many items have died at its hands. */
int64_t drainer_deaths(drainer *self);
/* Records what has been reported, and gives up the rest. Accepts NULL. */
void drainer_close(drainer *self);
