/* Passes batches from one component to the next, and counts their records. */
#pragma once

#include <batchrun/plugin.h>

/* The host's emit. */
bool relay_batch(batchrun_context *context, batchrun_batch *batch);
