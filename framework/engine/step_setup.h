/* From a step's definition to a step that can run, and back. */
#pragma once

#include "engine/step.h"

/* Binds the step, has its components check their options, and shares out the memory. It reads no
 * input and changes nothing. `step_free` must follow, whatever the result. */
bool step_prepare(step *self, const execution *run, size_t index, diagnostics *found);
/* Makes the step stand where the checkpoint says, in place of wherever it stood. */
void step_restore(step *self, const checkpoint *saved);
/* Drops what was restored from a checkpoint, so that the step starts from nothing. */
void step_forget(step *self);
void step_free(step *self);

/* A component's option `path`, or NULL. */
const char *step_path_option(const component_plan *plan);
/* Whether an output of that name may be a regular file. Accepts NULL. */
bool step_path_is_file(const char *path);
