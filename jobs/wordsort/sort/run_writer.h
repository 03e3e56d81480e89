/* Appends one worker's runs to its work file. */
#pragma once

#include "wordsort/sort/run_format.h"

#define RUN_WRITER_BUFFER (256 * KIB)

/* Set `style` and zero the rest. */
typedef struct {
    key_style style;
    batchrun_context *context;
    batchrun_file *file; /* made for the first run */
    run_trailer trailer;
    block_encoder encoder;
    char bytes[RUN_WRITER_BUFFER + ENCODER_STEP];
} run_writer;

/* A run is begun, given distinct keys in ascending order, and ended. */
bool run_writer_begin(run_writer *self, batchrun_context *context);
bool run_writer_end(run_writer *self);
/* For a long key, after which eight bytes can be read. */
bool run_writer_add_long(run_writer *self, batchrun_slice key, uint64_t count);
bool run_writer_drain(run_writer *self);

HOT_INLINE bool run_writer_make_room(run_writer *self)
{
    return !RARELY(self->encoder.at > self->bytes + RUN_WRITER_BUFFER) || run_writer_drain(self);
}

HOT_INLINE bool run_writer_add_short(run_writer *self, key_prefix prefix, uint64_t count)
{
    encode_short(&self->encoder, prefix, count);
    return run_writer_make_room(self);
}
