/* Runs a job's hooks. A hook is given the execution's status, and its failure is only an alarm. */
#pragma once

#include "engine/flow.h"

/* For a flow that has just ended, with `cause` or, if that is NULL, by completing: on_success or
 * on_failure, but neither after a stop, and then `finally`. */
void hooks_run_at_end(flow *ended, const error *cause);
/* on_failure, for an earlier execution whose process died. */
void hooks_run_for_killed(flow *self, int64_t number);
