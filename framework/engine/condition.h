/* A step's `when`: an expression of SQLite's over parameters and earlier steps' results.
 *
 * A parameter is `name` or `:name`, and a result `steps.STEP.KEY`; either may also stand in ${...}.
 * All are bound as values. A result that does not exist is NULL. */
#pragma once

#include "spec/spec.h"

/* For the step at `index`, or one of its processors. Values that are not known count as NULL, so
 * this also checks an expression. A mistake in it is an ERROR_USAGE. */
bool condition_holds(const job_spec *job, size_t index, const char *expression,
                     const bind_scope *scope, bool *holds, error *err);
/* The same for the job's `overlap`, which is false if it has none. */
bool condition_allows_overlap(const job_spec *job, param_values params, bool *allows, error *err);
