/* Checks and runs jobs. */
#pragma once

#include "engine/listener.h"
#include "repository/repository.h"
#include "spec/spec.h"

#include <stdatomic.h>

/* Binds every step and lets each component check its options. It reads no input and changes
 * nothing. Values that are not known are passed over. */
bool job_check(const job_spec *job, param_values params, diagnostics *found);

typedef struct {
    const job_spec *job;
    param_values params; /* that have passed job_check */
    repository *store;
    unsigned threads;       /* overrides every step's, unless 0 */
    bool fresh;             /* forget what an unfinished instance has done */
    bool force;             /* even if rows would then be added again */
    const atomic_int *stop; /* once it is not 0, the job checkpoints and ends as STOPPED */
    job_listener listener;
} job_request;

/* Resumes the job's unfinished instance or starts a new one, and records the outcome. Returns true
 * if it completed. `*number` is the execution's number, or 0 if none was recorded. */
bool job_run(const job_request *request, int64_t *number, error *err);
