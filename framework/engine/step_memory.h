/* Fits a step whose components have been checked into the job's memory. The first two add to what
 * the step needs. */
#pragma once

#include "engine/step.h"

/* Also reports each output whose URL cannot be written to. */
bool step_memory_plan_uploads(step *self, diagnostics *found);
/* For cutting the input into chunks, and for compressing outputs. */
void step_memory_plan_buffers(step *self);
/* Once every need is known: chooses the number of workers, and deals out what is left. */
bool step_memory_share(step *self, diagnostics *found);
