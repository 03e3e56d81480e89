/* The versions of a step's components, kept in its checkpoint. The definition's hash covers them
 * too, but cannot say that it was a version that changed. */
#pragma once

#include "base/buffer.h"
#include "spec/spec.h"

void versions_pack(const step_plan *plan, buffer *out);
/* Words for a notice, if a component has another version than was packed; otherwise NULL. */
const char *versions_change(arena *pool, const step_plan *plan, batchrun_slice packed);
