/* Batches for a writer that is at-least-once. They are cut by counting records from the step's
 * start, so one that is sent again has the same records and key, wherever the chunks fell. Records
 * that do not fill a batch yet are part of the checkpoint. A record is a line, with its line feed.
 *
 * If a checkpoint acknowledges records to their reader, each chunk also ends a batch. */
#pragma once

#include "base/buffer.h"

/* A batch also ends with the record that brings it to this size. */
#define DELIVERY_BYTES ((size_t)4 << 20)

typedef struct {
    batchrun_slice lines;
    char key[33]; /* 32 hex digits, from the run's id, the batch's number and its lines */
} delivery;

/* The batch with this number, from 0. */
delivery delivery_of(batchrun_context *context, uint64_t number, batchrun_slice lines);

typedef bool delivery_sender(batchrun_context *, const delivery *);

/* Part of a writer's state. */
typedef struct {
    int64_t most; /* records in a batch */
    uint64_t sent;
    buffer rest;
    uint64_t rest_count;
} deliveries;

/* Part of a worker: how far its chunk has been sent. Start with zeros. */
typedef struct {
    size_t bytes;
    uint64_t batches;
    uint64_t left; /* records after those bytes */
} delivery_progress;

/* clang-format off */
#define DELIVERIES_OPTION(at)                                                                      \
    {"batch", BATCHRUN_INT, (at) + offsetof(deliveries, most), .fallback = "1000", .least = 1,     \
     .help = "The most records that are sent at once"}
/* clang-format on */

/* Each is for the component's function of that name. */
void deliveries_check(batchrun_context *context);
bool deliveries_open(batchrun_context *context, deliveries *self, batchrun_slice saved);
void deliveries_save(batchrun_context *context, const deliveries *self);
/* Sends the batches that a chunk's `lines` fill. Called again, it goes on with the one that failed.
 */
bool deliveries_write(batchrun_context *context, const deliveries *self,
                      delivery_progress *progress, batchrun_slice lines, delivery_sender *send);
void deliveries_settle(deliveries *self, delivery_progress *progress, batchrun_slice lines,
                       bool kept);
bool deliveries_finish(batchrun_context *context, deliveries *self, delivery_sender *send);
void deliveries_close(deliveries *self);
