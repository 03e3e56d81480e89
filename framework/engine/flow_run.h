/* Runs a flow's steps along their routes. */
#pragma once

#include "engine/flow.h"

/* From the first step, passing over those whose route is recorded. Returns true if the flow comes
 * to its end. A failure's message starts with the job and step. */
bool flow_run(flow *self, error *err);
