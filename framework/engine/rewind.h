/* Where the next execution starts, after one that a failure or a `stop` route has ended.
 *
 * A killed run follows every recorded route. One that got as far as recording its end must not, or
 * it would only come to the same end again. */
#pragma once

#include "engine/flow.h"

/* Adds step_amendment items to `amendments`. They point into the flow. */
void rewind_flow(const flow *ended, bool stopped, buffer *amendments);
