/* How long to wait between tries. Steps, queues and HTTP all ask here. */
#pragma once

#include "base/error.h"

#include <batchrun/plugin.h>
#include <stdatomic.h>

typedef struct {
    int64_t attempts; /* all tries, the first included */
    int64_t delay, max_delay;
    int64_t max_elapsed; /* 0 for no limit */
    double multiplier;
    double jitter; /* the largest part of a delay that is left out at random, from 0 to 1 */
} backoff;

/* The members of a `retry` group. */
extern const batchrun_option backoff_options[];
/* For requests to another machine, unless the user says otherwise. */
extern const backoff backoff_for_networks;

/* The wait after the given number of failures, from 1, the first of which was `elapsed` ago.
 * Negative if there is to be no other try. */
int64_t backoff_delay(const backoff *policy, int64_t failures, int64_t elapsed);
void backoff_count_failure(batchrun_tries *count);
/* After a failure: if it is transient and the policy allows another try, waits for that, at least
 * `least`, and returns true. Otherwise `err` is the error to report. `stop` may be NULL. */
bool backoff_again(const backoff *policy, batchrun_tries *count, int64_t least,
                   const atomic_int *stop, error *err);

/* The same, but the last failure becomes fatal, so that nothing further out tries again. */
static inline bool backoff_again_or_fail(const backoff *policy, batchrun_tries *count,
                                         int64_t least, const atomic_int *stop, error *err)
{
    if (backoff_again(policy, count, least, stop, err))
        return true;
    if (err->class == ERROR_TRANSIENT)
        err->class = ERROR_FATAL;
    return false;
}
