/* How long to wait between tries. Steps, queues and HTTP all ask here. */
#pragma once

#include <batchrun/plugin.h>

typedef struct {
    int64_t attempts; /* all tries, the first included */
    int64_t delay, max_delay;
    int64_t max_elapsed; /* 0 for no limit */
    double multiplier;
    double jitter; /* the largest part of a delay that is left out at random, from 0 to 1 */
} backoff;

/* The members of a `retry` group. */
extern const batchrun_option backoff_options[];

/* The wait after the given number of failures, from 1, the first of which was `elapsed` ago.
 * Negative if there is to be no other try. */
int64_t backoff_delay(const backoff *policy, int64_t failures, int64_t elapsed);
