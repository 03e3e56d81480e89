/* Calls into components. After a failure, the worker's `err` says what it was. */
#pragma once

#include "engine/step.h"

static inline worker *worker_of(batchrun_context *context)
{
    return ((stage *)context)->owner;
}

static inline step *step_of(batchrun_context *context)
{
    return worker_of(context)->step;
}

static inline error *error_of(batchrun_context *context)
{
    return &worker_of(context)->err;
}

/* Makes the worker's contexts. The step's lead gets no memory of its own. */
void worker_prepare(worker *self, step *owner, const batchrun_host *host, unsigned index);
/* Readies the step's worker of this index for work, if that has not been done. */
bool worker_start(step *owner, unsigned index);
/* Undoes `worker_start`, if it was called. */
void worker_stop(worker *self);
/* The plugin that the component came from, or NULL. */
const plugin_file *worker_plugin(batchrun_context *context);
/* Copies a struct that a component has made, perhaps with an older header, into a whole one. */
void worker_adopt(batchrun_context *context, batchrun_stamp stamp, void *whole, const void *given);
/* Passes on a component's result, making sure that a failure has a message. */
bool worker_outcome(stage *at, bool ok);
/* Calls one of a component's functions, unless it is NULL. */
bool worker_call(stage *at, bool (*function)(batchrun_context *));
/* The same, replacing `bytes` with what the function gives to the host's save. */
bool worker_collect(stage *at, bool (*give)(batchrun_context *), buffer *bytes);
/* The number of the line that `at` is on, or 0 if it is not in the worker's chunk. */
uint64_t worker_line(worker *self, const char *at);
/* Copies the worker's error and returns false. */
bool worker_failure(const worker *self, error *err);
/* The host's may_hold. */
bool worker_may_hold(batchrun_context *context, size_t size);
