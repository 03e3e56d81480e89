/* A step's results: values that later steps, routes and `status` can use. */
#pragma once

#include "engine/step.h"
#include "spec/routes.h"

/* Those that the engine sets. */
#define RESULT_ERROR "error"
#define RESULT_HINT "hint"
#define RESULT_FAILED_STEP "failed_step" /* of a group or a job */
#define RESULT_PASSED_OVER "SKIPPED"     /* the value of "status" where `when` did not hold */

/* The host's functions. */
void results_set(batchrun_context *context, const char *key, const char *value, const char *scope);
bool results_carried(batchrun_context *context, const char *scope, const char **value);

/* NULL if there is none. */
const char *results_get(step_results results, const char *key);
/* A copy of `old` with the failure added. */
step_results results_with_failure(const execution *run, arena *pool, step_results old,
                                  const error *cause);
step_outcome results_outcome(const step_record *record);
