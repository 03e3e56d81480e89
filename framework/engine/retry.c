#include "engine/retry.h"

#include "base/clock.h"

#include <inttypes.h>

#define STOP_CHECK_INTERVAL (50 * MILLISECOND)

bool retry_again(worker *self, tries *count)
{
    const int64_t now = clock_steady();
    if (self->err.class != ERROR_TRANSIENT)
        return false;
    if (!count->failures++)
        count->first_failure = now;
    const int64_t delay =
        backoff_delay(&self->step->plan.retry, count->failures, now - count->first_failure);
    if (delay < 0)
        return count->failures > 1 &&
               error_wrap(&self->err, "after %" PRId64 " attempts", count->failures);
    for (int64_t left = delay; left > 0; left = now + delay - clock_steady()) {
        if (*self->step->run->stop)
            return error_stopped(&self->err);
        clock_sleep(left < STOP_CHECK_INTERVAL ? left : STOP_CHECK_INTERVAL);
    }
    self->err.message[0] = '\0';
    return true;
}
