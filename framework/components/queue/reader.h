/* The `queue` reader: reader.c takes items and answers for them, and records.c emits them. */
#pragma once

#include "components/command/program.h"
#include "components/json/batcher.h"
#include "components/queue/link.h"
#include "queue/drainer.h"

#include <stdatomic.h>

typedef enum { PAYLOAD_JSON, PAYLOAD_TEXT } payload_format;

typedef struct {
    queue_link link;
    bool follow;
    int format; /* a payload_format */
    column_options columns;
    queue_policy policy;
    program on_failure;

    json_plan plan;
    drainer *feed; /* NULL in a preview */
    int64_t owner, last_lease;
    queue_range unseen; /* in a preview */
    atomic_uint failed_announcements;
} queue_reader_state;

typedef struct {
    json_batcher batcher;
    parcel *held; /* or NULL */
    buffer fields, values;
} queue_reader_worker;

/* Each is for the component's function of that name. */
bool queue_records_check(batchrun_context *context);
bool queue_records_parse(batchrun_context *context, const batchrun_chunk *chunk);
