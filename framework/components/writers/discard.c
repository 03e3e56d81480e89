/* Writes nothing, for a step that only checks or counts its records. */
#include "components/components.h"

static const batchrun_option options[] = {{0}};

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    (void)context;
    (void)batch;
    return true;
}

const batchrun_component discard_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "discard",
    .help = "Counts the records and writes nothing",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_TAKES_SPANS | BATCHRUN_TAKES_BYTES,
    .options = options,
    .process = process,
};
