/* Removing what an instance no longer needs. */
#pragma once

#include "engine/step.h"

/* Empties the work folder but for the `kept` entries, and aborts the uploads of the others. An
 * upload that cannot be aborted gives a notice. */
bool sweep_work(const execution *run, batchrun_list kept, error *err);
