/* Trying a component's call again after a transient failure. */
#pragma once

#include "engine/step.h"

/* Start with zeros. */
typedef struct {
    int64_t failures;
    int64_t first_failure;
} tries;

/* After a call by this worker has failed: if the step's `retry` allows another try, waits for it
 * and returns true. Otherwise the worker's error is the one to report. */
bool retry_again(worker *self, tries *count);
