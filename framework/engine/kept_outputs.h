/* A name may come to a drop folder again, and its outputs must not replace those of the last. */
#pragma once

#include "engine/flow.h"

/* Reports each output of the step whose path would be the same for both instances. It goes by the
 * job file's text, so that it needs no file. */
void kept_outputs_check(const flow_step *self, diagnostics *found);
