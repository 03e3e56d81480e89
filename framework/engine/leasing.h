/* A step whose reader lends its records, as a queue does, and must be told what became of them.
 *
 * Such a reader cannot go back to a position: what was not acknowledged comes again by itself, and
 * perhaps to another job. So the step never keeps a checkpoint that covers unpublished output, and
 * it acknowledges a checkpoint only once that is durable. A bad record is handed back, not skipped.
 */
#pragma once

#include "engine/step.h"

/* After the components have been checked: decides when records are acknowledged, if at all. */
bool leasing_plan(step *self, diagnostics *found);
/* In a chunk's write turn: hands back its bad records. */
void leasing_refuse_bad_records(worker *self);
/* Acknowledges what a durable snapshot covers. */
bool leasing_acknowledge(step *self, const snapshot *durable, error *err);
/* The same after a checkpoint, if the step acknowledges those. */
bool leasing_after_checkpoint(step *self, error *err);
