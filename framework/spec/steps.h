/* The keys of a step, and its components. */
#pragma once

#include "spec/spec.h"

/* Reports every mistake in the job's steps and hooks that shows whatever the parameters are. */
void steps_check(arena *pool, job_spec *job, diagnostics *found);
