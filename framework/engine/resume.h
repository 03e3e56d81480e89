/* Decides how much of an unfinished instance's work still stands. */
#pragma once

#include "engine/step.h"

/* Restores the prepared steps from the repository, and checks each checkpoint against the step's
 * definition, input and files. Work that no longer holds is forgotten with a notice; with `fresh`,
 * all is, though rows that would be added again need `force`. Files that no checkpoint names are
 * removed. */
bool resume_steps(const execution *run, step *steps, bool fresh, bool force, error *err);
