/* Runs the steps of a parallel group. */
#pragma once

#include "engine/flow.h"

/* Runs each member that has not completed, to its end, whatever becomes of the others. The error is
 * that of the first in the file's order that failed, and the others are notices. */
bool group_run_members(flow_step *group, error *err);
