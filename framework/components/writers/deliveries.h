/* Batches for a writer that is at-least-once. They are cut by counting records from the step's
 * start, so one that is sent again has the same records and key, wherever the chunks fell. Records
 * that do not fill a batch yet are part of the checkpoint. A record is a line, with its line feed.
 *
 * If a checkpoint acknowledges records to their reader, each chunk also ends a batch. One record
 * must then not hold up the rest for ever, so a batch that the receiver refuses is sent again in
 * halves, and the record that it refuses alone goes back to the reader as a bad one. */
#pragma once

#include "components/command/record_lines.h"

/* A batch also ends with the record that brings it to this size. */
#define DELIVERY_BYTES ((size_t)4 << 20)

typedef struct {
    batchrun_slice lines;
    char key[33]; /* 32 hex digits, from the run's id, the batch's number and its lines */
} delivery;

/* The batch with this number, from 0. */
delivery delivery_of(batchrun_context *context, uint64_t number, batchrun_slice lines);

typedef bool delivery_sender(batchrun_context *, const delivery *);

/* What a receiver's answer says of a batch that it has not taken. */
typedef enum { BLAMES_NO_RECORD, MAY_BLAME_A_RECORD, BLAMES_A_RECORD } delivery_blame;

/* For a sender whose batch was not taken. If this is true, the matter is dealt with, and the sender
 * succeeds. An answer that only may blame a record counts where records are sent one by one. */
bool deliveries_take_back(batchrun_context *context, delivery_blame blame, const char *reason);

/* Part of a writer's state. It sets the first three, by options or in check. */
typedef struct {
    int64_t most; /* records in a batch */
    record_lines spelling;
    delivery_sender *send;
    uint64_t sent;
    buffer rest;
    uint64_t rest_count;
} deliveries;

/* How far a chunk has been sent. */
typedef struct {
    size_t bytes;
    uint64_t batches;
    uint64_t left;  /* records after those bytes */
    size_t records; /* in those bytes */
    uint64_t most;  /* in a batch, while a refused record is looked for; or 0 */
} delivery_progress;

/* A line whose record its reader can take back. */
typedef struct {
    batchrun_origin origin;
    const char *refusal; /* or NULL */
} lent_record;

typedef struct {
    line_gatherer lines;
    delivery_progress progress;
    buffer lent;         /* of lent_record */
    const char *refusal; /* of the batch that has just been sent, or NULL */
} delivery_worker;

/* clang-format off */
#define DELIVERIES_OPTION(at)                                                                      \
    {"batch", BATCHRUN_INT, (at) + offsetof(deliveries, most), .fallback = "1000", .least = 1,     \
     .help = "The most records that are sent at once"}

/* All of a writer's functions but check and close. */
#define DELIVERIES_FUNCTIONS                                                                       \
    .worker_size = sizeof(delivery_worker), .open = deliveries_open, .save = deliveries_save,      \
    .process = deliveries_process, .write = deliveries_write, .settle = deliveries_settle,         \
    .finish = deliveries_finish, .stop = deliveries_stop
/* clang-format on */

/* Each is for the component's function of that name. The others work on what check was given. */
void deliveries_check(batchrun_context *context, deliveries *self);
bool deliveries_open(batchrun_context *context, batchrun_slice saved);
bool deliveries_save(batchrun_context *context);
bool deliveries_process(batchrun_context *context, batchrun_batch *batch);
/* Sends the batches that the chunk fills. Called again, it goes on with the one that failed. */
bool deliveries_write(batchrun_context *context);
bool deliveries_settle(batchrun_context *context, bool kept);
bool deliveries_finish(batchrun_context *context);
void deliveries_stop(batchrun_context *context);
void deliveries_close(batchrun_context *context);
