/* One execution of an instance that has been claimed, up to the record of its end. */
#pragma once

#include "engine/job.h"

/* `params` are the instance's. Each gives up the claim. */
bool attempt_run(const job_request *request, const claim *held, param_values params, error *err);
bool attempt_abandon(const job_request *request, const claim *held, param_values params,
                     error *err);
/* Runs the hooks of a failure for a command that is refused with nothing to claim. */
void attempt_announce_refusal(const job_request *request, const claim_request *wanted,
                              const error *cause);
