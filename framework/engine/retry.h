/* Trying a component's call again after a transient failure. */
#pragma once

#include "engine/step.h"

typedef batchrun_tries tries;

/* After a call by this worker has failed: if the step's `retry` allows another try, waits for it
 * and returns true. Otherwise the worker's error is the one to report. */
bool retry_again(worker *self, tries *count);
/* The host's try_again. */
bool retry_request(batchrun_context *context, tries *count, int64_t least);
