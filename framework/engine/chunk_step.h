/* The pipeline of a chunk step. */
#pragma once

#include "engine/step.h"

/* Passes the rest of the input through the step's components, which are open. After a failure or a
 * stop, the step's latest snapshot is the one to resume from. */
bool chunk_step_run(step *self, error *err);
