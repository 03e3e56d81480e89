/* Waiting, for a tasklet. */
#pragma once

#include "base/clock.h"
#include "components/failure.h"

#define TASKLET_STOP_CHECK (50 * MILLISECOND)

/* Sleeps, and fails if the run is asked to stop meanwhile. */
static inline bool tasklet_pause(batchrun_context *context, int64_t duration)
{
    const int64_t start = clock_steady();
    for (int64_t left = duration; left > 0; left = duration - (clock_steady() - start)) {
        error err;
        if (context->host->stopping(context) && !error_stopped(&err))
            return component_fail(context, &err);
        clock_sleep(left < TASKLET_STOP_CHECK ? left : TASKLET_STOP_CHECK);
    }
    return true;
}
