/* Runs one step, of either kind, from where it stands. */
#pragma once

#include "engine/step.h"

/* Opens the components, runs the step, records its outcome and closes them. */
bool step_run(step *self, error *err);
/* Describes why a step ends whose stop flag is set, and returns false. */
bool step_interruption(const atomic_int *stop, error *err);
