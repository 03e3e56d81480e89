/* Trying a component's call again after a transient failure. */
#pragma once

#include "engine/step.h"

typedef batchrun_tries tries;

/* As the failures of an execution's setbacks: it cannot be run again by this command. */
#define NO_SETBACKS (-1)

/* After a call by this worker has failed: if the step's `retry` allows another try, waits for it
 * and returns true. Otherwise the worker's error is the one to report. */
bool retry_again(worker *self, tries *count);
/* After ERROR_UNDONE: if the step's `retry` allows another execution, waits for it and returns
 * true. Otherwise the error gets the class to report. */
bool retry_from_checkpoint(step *self, error *err);
/* Whether all that the step reads can be read a second time, as a pipe cannot. */
bool retry_can_reread(const step *self);
/* The host's try_again. */
bool retry_request(batchrun_context *context, tries *count, int64_t least);
