/* Runs one step, of either kind, from where it stands. */
#pragma once

#include "engine/step.h"

/* Opens the components, runs the step, records its outcome and closes them. */
bool step_run(step *self, error *err);
