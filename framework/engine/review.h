/* Distrusts a checkpoint: is all that a step on a trail relied on still as it was? */
#pragma once

#include "engine/trail.h"

/* The step at a place on the trail, if it has components and work to resume from; or NULL. */
step *review_work_at(const trail *past, size_t place);
/* Fills in the rest of the trail, for the two functions that follow. */
void review_survey(trail *past);
/* Sets `*change` to why that work no longer stands, or to NULL. If it stands, its files are cut
 * back to the checkpoint and its input is at that position. */
bool review_step(const trail *past, size_t place, const char **change, error *err);
/* Sets `*replaced` to an input of that step which the instance itself has replaced, or to NULL. */
bool review_replaced_input(const trail *past, size_t place, const char **replaced, error *err);
/* Whether a later step has begun on that step's work files. */
bool review_files_were_taken(const trail *past, size_t place);
