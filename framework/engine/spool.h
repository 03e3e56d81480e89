/* What a partition leaves for its step: work files that the coordinator replays in order.
 *
 * A chunk step's spool has a frame for each chunk, with its counters, its bad records and the
 * batches that reached the writers. A tasklet's holds its piece of the output. */
#pragma once

#include "engine/step.h"

/* Stands for the writers inside a partition. */
extern const batchrun_component spool_writer;
/* Stand for the reader and processors, or for the tasklet, in the coordinator. */
extern const batchrun_component spool_reader, spool_joiner;

/* In turn, once the chunk's counters are final: appends its frame to the step's spool. */
bool spool_write_chunk(worker *self);
