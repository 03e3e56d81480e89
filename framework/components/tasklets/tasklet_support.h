/* Small things that several tasklets need. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <batchrun/plugin.h>

#define TASKLET_STOP_CHECK (50 * MILLISECOND)

/* Hands an error to the host, and returns false. */
static inline bool tasklet_fail(batchrun_context *context, const error *err)
{
    const batchrun_error_class class =
        err->class == ERROR_TRANSIENT ? BATCHRUN_TRANSIENT : BATCHRUN_FATAL;
    return context->host->fail(context, err->class == ERROR_STOPPED ? BATCHRUN_STOPPED : class,
                               err->hint, "%s", err->message);
}

/* Sleeps, and fails if the run is asked to stop meanwhile. */
static inline bool tasklet_pause(batchrun_context *context, int64_t duration)
{
    const int64_t start = clock_steady();
    for (int64_t left = duration; left > 0; left = duration - (clock_steady() - start)) {
        error err;
        if (context->host->stopping(context) && !error_stopped(&err))
            return tasklet_fail(context, &err);
        clock_sleep(left < TASKLET_STOP_CHECK ? left : TASKLET_STOP_CHECK);
    }
    return true;
}
