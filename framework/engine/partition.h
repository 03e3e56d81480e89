/* A step that is cut into partitions.
 *
 * The run that holds the instance coordinates. It plans the partitions and offers them through the
 * repository, to its own threads and to workers. Each is run as a step of its own, from the same
 * definition, with a spool in place of the writers. When all are complete the coordinator gathers:
 * it runs the step with the spools in place of the reader and processors. So one ordered pipeline
 * still makes the outputs and the rejects, and is resumed like any other.
 *
 * A sole writer to which order means nothing runs inside the partitions instead. Their spools then
 * carry only counters and bad records, and their other work files become the step's.
 *
 * The step's own checkpoint says how far all this is: there is one once the partitions are planned,
 * and it lists the spools once the gathering has begun. Its position is as far as the input is
 * known, and at last its end, so a resume checks the input as for any step. */
#pragma once

#include "engine/step.h"

#define MOST_PARTITIONS 10000
/* Starts the names of the work files that partitions make. */
#define PARTITION_FILE_PREFIX "part-"

/* Once the components are checked: checks `partition`, and gives the step its role, with the
 * components that go with it. */
bool partition_arrange(step *self, diagnostics *found);

/* For a coordinator that has been restored: makes its counters say what has been written for good,
 * in the partitions or by the gathering. */
bool partition_recall(step *self, error *err);
