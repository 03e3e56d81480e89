/* What one worker does with the chunk that it has taken. A failure is in the worker's `err`. */
#pragma once

#include "engine/step.h"

/* Parses it and passes its records through the components, beside other workers. */
bool chunk_process(worker *self);
/* In turn: writes it with all writers or with none, and adds it to the step's counters. */
bool chunk_write(worker *self);
/* Between chunks, once the writers that were behind have all that the others have. */
void chunk_end_catching_up(step *self);
