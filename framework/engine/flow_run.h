/* Runs a flow's steps along their routes. */
#pragma once

#include "engine/flow.h"

/* From the first step, passing over those whose route is recorded. Returns true if the flow comes
 * to its end. A failure's message starts with the job and step. */
bool flow_run(flow *self, error *err);
/* Runs one step from where it stands, and records its outcome. */
bool flow_run_step(flow_step *self, error *err);
/* Runs the flow's hooks of one kind, giving them the execution's status as it will be recorded:
 * completed if `cause` is NULL. `execution` is its number. Failures are notices. */
void flow_run_hooks(flow *self, hook_kind kind, int64_t number, const error *cause);
