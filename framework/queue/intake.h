/* Adds from many threads, coalesced on their way to a queue. Keys keep the order of their arrival.
 * Moves are for one thread at a time, inside the queue's transaction. */
#pragma once

#include "queue/queue.h"

typedef struct queue_intake queue_intake;

queue_intake *queue_intake_new(void);
/* Copies both. Returns whether it has grown so large that all should be moved. */
bool queue_intake_add(queue_intake *self, batchrun_slice key, batchrun_slice payload);
/* False if anything has been added since all was last moved. */
bool queue_intake_is_empty(const queue_intake *self);
bool queue_intake_move_all(queue_intake *self, queue *to, error *err);
bool queue_intake_move_key(queue_intake *self, queue *to, batchrun_slice key, bool *moved,
                           error *err);
void queue_intake_free(queue_intake *self);
