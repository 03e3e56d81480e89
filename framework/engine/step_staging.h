/* A step whose rows must not reach a database before its `expect` or its trailer has passed.
 *
 * It runs twice. While it stages, a spool takes the place of the writers, and it checkpoints like a
 * step that writes a file, so a resume does not read or process anything again. When the input has
 * ended and passed, it loads: the spools take the place of the reader and processors, and the
 * writers get all the rows in one transaction. That transaction is the step's publication. Until it
 * is committed the last checkpoint is the one at the end of the staging, from which a resume finds
 * nothing more to stage, and loads again.
 *
 * The rejects are written by the load, where those of the writers fall into line with the others.
 */
#pragma once

#include "engine/substitute.h"

/* Whether a writer would commit rows that the end of the input may yet forbid. */
bool step_staging_is_needed(const step *self);
/* Whether a step that is about to run starts by staging, or goes on with it. */
bool step_staging_applies(const step *self);

/* Each changes the step's components, so none may be open. `whole` is the step's own lineup. */
bool step_staging_begin(step *self, error *err);
void step_staging_begin_load(step *self, lineup whole);
void step_staging_end(step *self, lineup whole);
