/* Turns JSON objects into emitted batches.
 *
 *     json_batcher_begin(&worker->batcher, context, &state->plan);
 *     return json_batcher_add_lines(&worker->batcher, text, NULL) &&
 *            json_batcher_flush(&worker->batcher);
 *
 * Every text must be valid UTF-8, have padding, and last until the flush. */
#pragma once

#include "components/json/shape.h"
#include "components/records/builder.h"

/* The most that a batcher holds, apart from copies of the text that it is given. */
#define JSON_BATCHER_MEMORY ((size_t)1 << 20)

/* Part of a worker. Start with zeros. */
typedef struct {
    batchrun_context *context;
    const json_plan *plan;
    json_scanner scanner;
    json_shape shape, next_shape;
    buffer members, types;
    batch_builder table;
    /* If set, it is shown each text that is not valid JSON, and may fail in place of the reject. */
    bool (*vet)(batchrun_context *, batchrun_slice text);
    /* If set, it gets each batch in place of the host. */
    bool (*emit)(batchrun_context *, batchrun_batch *);
} json_batcher;

/* Drops whatever a failure left. `plan` may be NULL, and is otherwise the same in every call. */
void json_batcher_begin(json_batcher *batcher, batchrun_context *context, const json_plan *plan);
/* Adds the record that `text` spells, or rejects it. False if emit or `vet` failed. */
bool json_batcher_add(json_batcher *batcher, batchrun_slice text, batchrun_origin origin);
/* Adds each line that is not blank. If `origin` is NULL, each line is its own. */
bool json_batcher_add_lines(json_batcher *batcher, batchrun_slice text,
                            const batchrun_origin *origin);
/* Emits the records that are still held. */
bool json_batcher_flush(json_batcher *batcher);
void json_batcher_free(json_batcher *batcher);
