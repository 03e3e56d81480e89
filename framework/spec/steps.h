/* The steps of a job. */
#pragma once

#include "spec/binder.h"

/* Sets the job's `steps`, `step_count` and `step_names` from a list, and checks each step as far as
 * can be done with no values. The job's parameters must be loaded. */
void steps_load(arena *pool, job_spec *job, const node *declared, diagnostics *found);
