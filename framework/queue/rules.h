/* What the two halves of the state machine share: queue.c for items, and leases.c. */
#pragma once

#include "queue/queue.h"

/* Calls an operation of the storage for this queue. */
#define STORED(self, operation, ...)                                                               \
    (self)->storage->operations->operation((self)->storage, (self)->line.id, __VA_ARGS__)

/* The count that the item belongs to, as it stands. */
int64_t *rules_count_of(queue *self, const queue_item *item);
/* Notes that the line itself has changed, and not just a lease. */
void rules_touch_line(queue *self);
/* Holds an item back if the policy wants it to wait for more adds, and says whether it did. */
bool rules_debounce(queue *self, queue_item *item, bool *deferred, error *err);
/* For a leased item that is ITEM_RENEWED: its newest payload goes to the end of the line. */
bool rules_run_again(queue *self, queue_item *item, error *err);
/* For a leased item whose attempt has failed. */
bool rules_fail(queue *self, queue_item *item, const char *reason, bool for_good, error *err);
