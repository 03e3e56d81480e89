#include "base/backoff.h"

#include "base/clock.h"
#include "base/pause.h"

#include <inttypes.h>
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

const backoff backoff_for_networks = {
    .attempts = 6, .delay = 250 * MILLISECOND, .multiplier = 2, .jitter = 0.2};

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

void backoff_count_failure(batchrun_tries *count)
{
    if (!count->failures++)
        count->first_failure = clock_steady();
}

bool backoff_again(const backoff *policy, batchrun_tries *count, int64_t least,
                   const atomic_int *stop, error *err)
{
    if (err->class != ERROR_TRANSIENT)
        return false;
    backoff_count_failure(count);
    const int64_t elapsed = clock_steady() - count->first_failure;
    const int64_t planned = backoff_delay(policy, count->failures, elapsed);
    if (planned < 0 || (policy->max_elapsed && least > policy->max_elapsed - elapsed))
        return count->failures > 1 &&
               error_wrap(err, "after %" PRId64 " attempts", count->failures);
    if (!pause_unless_set(planned > least ? planned : least, stop, err))
        return false;
    err->message[0] = '\0';
    return true;
}
