/* Work files that are replayed in order: what partitions leave for their coordinator, and what a
 * step has staged.
 *
 * A chunk step's spool has a frame for each chunk, with its counters, its bad records and the
 * batches that reached the writers. A tasklet's holds its piece of the output. */
#pragma once

#include "engine/step.h"

/* Stands for the writers inside a partition, and in a step that is staging. */
extern const batchrun_component spool_writer;
/* Stand for the reader and processors, or for the tasklet, in the step that replays. */
extern const batchrun_component spool_reader, spool_joiner;

/* In turn, once the chunk's counters are final: appends its frame to the step's spool. */
bool spool_write_chunk(worker *self);
/* Adds the bad records of all the spools to the step's rejects, and replays nothing else. */
bool spool_write_rejects(step *self, error *err);
