/* Keeps a step with an incremental reader from losing rows or giving them twice. These do nothing
 * for any other step. */
#pragma once

#include "engine/step.h"

/* Gives the mark to start from, or NULL. Fails if another instance is exporting from it. */
bool exports_begin(step *self, const char *scope, const char **mark, error *err);
/* Fails if one of the step's outputs so far would replace another export. */
bool exports_check(step *self, error *err);
/* The same just before they are published, and records them as this instance's. */
bool exports_record(step *self, error *err);
/* After a failure: lets other instances have the mark, if nothing has come of it. */
void exports_release(step *self);
