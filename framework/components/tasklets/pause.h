/* Waiting, for a tasklet. */
#pragma once

#include "base/clock.h"
#include "base/pause.h"
#include "components/failure.h"

static inline bool tasklet_is_stopping(void *argument)
{
    batchrun_context *const context = argument;
    return context->host->stopping(context);
}

/* Sleeps, and fails if the run is asked to stop meanwhile. */
static inline bool tasklet_pause(batchrun_context *context, int64_t duration)
{
    error err;
    return pause_unless(duration, tasklet_is_stopping, context, &err) ||
           component_fail(context, &err);
}
