/* Runs one step of a flow, of any kind. */
#pragma once

#include "engine/flow.h"

/* From where it stands, unless its `when` does not hold. Records its outcome with its route. A
 * failure's message starts with the job and step. */
bool flow_step_run(flow_step *self, error *err);
