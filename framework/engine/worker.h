/* Calls into components. After a failure, the worker's `err` says what it was. */
#pragma once

#include "engine/step.h"

/* Makes the worker's contexts. The step's lead gets no memory of its own. */
void worker_prepare(worker *self, step *owner, const batchrun_host *host, unsigned index);
/* Readies the step's worker of this index for work, if that has not been done. */
bool worker_start(step *owner, unsigned index);
/* Undoes `worker_start`, if it was called. */
void worker_stop(worker *self);
/* Passes on a component's result, making sure that a failure has a message. */
bool worker_outcome(stage *at, bool ok);
/* Replaces the content of `state` with what the component saves. */
bool worker_save(stage *at, buffer *state);
/* Copies the worker's error and returns false. */
bool worker_failure(const worker *self, error *err);
