#include "base/backoff.h"

#include <math.h>
#include <stdlib.h>

const batchrun_option backoff_options[] = {
    {"attempts", BATCHRUN_INT, offsetof(backoff, attempts), .fallback = "3", .least = 1,
     .help = "All tries, the first included"},
    {"delay", BATCHRUN_DURATION, offsetof(backoff, delay), .fallback = "1s",
     .help = "The wait after the first failure"},
    {"multiplier", BATCHRUN_NUMBER, offsetof(backoff, multiplier), .fallback = "2", .least = 1,
     .help = "Each wait is this many times the last"},
    {"max_delay", BATCHRUN_DURATION, offsetof(backoff, max_delay), .least = 1,
     .help = "The longest wait; an hour, or `delay` if that is longer"},
    {"jitter", BATCHRUN_NUMBER, offsetof(backoff, jitter),
     .help = "The largest part of a wait that is left out at random, from 0 to 1"},
    {"max_elapsed", BATCHRUN_DURATION, offsetof(backoff, max_elapsed),
     .help = "No try starts later than this after the first failure"},
    {0},
};

#define HOUR 3600e9
/* Well inside an int64_t of nanoseconds, even when added to the time. */
#define CENTURY (HOUR * 24 * 36500)

int64_t backoff_delay(const backoff *policy, int64_t failures, int64_t elapsed)
{
    const double first = (double)policy->delay;
    const double longest = policy->max_delay ? (double)policy->max_delay : fmax(HOUR, first);
    const double grown =
        policy->delay ? first * pow(policy->multiplier, (double)(failures - 1)) : 0;
    const double chance = (double)arc4random() / UINT32_MAX;
    const int64_t delay =
        (int64_t)(fmin(fmin(grown, longest), CENTURY) * (1 - fmin(policy->jitter, 1) * chance));
    const bool late = policy->max_elapsed && delay > policy->max_elapsed - elapsed;
    return failures >= policy->attempts || late ? -1 : delay;
}
