/* Turns records into JSON objects, each on one line.
 *
 *     if (json_encoder_prepare(&worker->encoder, context, batch, state->fields))
 *         for (size_t i = 0; i < batch->count; i++)
 *             json_encode_record(&worker->encoder, i, &worker->text); */
#pragma once

#include "base/buffer.h"
#include "components/records/fields.h"

/* Part of a worker. Start with zeros. */
typedef struct {
    field_picker picker;
    buffer keys;    /* encoded, each with the punctuation around it */
    buffer columns; /* where each key is, and its values */
    buffer name;    /* a copy with padding */
    uint64_t shape; /* of the batch whose keys these are */

} json_encoder;

/* For check: makes sure of the names in a `fields` option. */
bool json_encoder_check(batchrun_context *context, batchrun_list fields);
/* Turns to a batch. With no `fields`, which must be the same in every call, a record's own visible
 * fields are written. False if there is nothing to write: the batch is empty, or has been rejected
 * as `fields_pick` says. */
bool json_encoder_prepare(json_encoder *encoder, batchrun_context *context, batchrun_batch *batch,
                          batchrun_list fields);
/* Adds one record of that batch, with no line feed. */
void json_encode_record(const json_encoder *encoder, size_t index, buffer *out);
void json_encoder_free(json_encoder *encoder);

/* Adds one value. Its text must have padding. */
void json_encode_value(const batchrun_value *value, buffer *out);
