/* The time during which a coordinator's partitions are open. */
#pragma once

#include "engine/step.h"

/* Opens the partitions, has them run, and closes them when none is left to run or the step is
 * stopped. Fails as the first of them did, if any has. Meanwhile the step's counters are their
 * sums.
 */
bool partition_wait(step *self, error *err);
