/* The components of a step that have transactions of their own.
 *
 * Each stores the step's snapshot with its rows. Two databases cannot commit as one, so a kill may
 * leave one of them a snapshot behind. The resume then reads that stretch of the input again, for
 * the writer that lacks it alone; all else is already as the later snapshot says. */
#pragma once

#include "engine/step.h"

bool transactions_commit(step *self, batchrun_slice snapshot_bytes, error *err);
/* Moves a restored step on to what its databases have committed. Sets `*lost` if one of them has
 * less than the repository says. */
bool transactions_recall(step *self, bool *lost, error *err);
/* Once the step is recorded as COMPLETED, or before it is done again. */
bool transactions_forget(step *self, error *err);
