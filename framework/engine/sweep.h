/* Removing what an instance no longer needs. */
#pragma once

#include "engine/step.h"

/* Empties the work folder but for the `kept` entries, and aborts the uploads of the others. If
 * nothing is kept, the folder's objects go too. What cannot be done in a store gives a notice. */
bool sweep_work(const execution *run, batchrun_list kept, error *err);
