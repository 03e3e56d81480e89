#include "base/pause.h"

#include "base/clock.h"

#include <time.h>

#define STOP_CHECK_INTERVAL (50 * MILLISECOND)

bool pause_unless(int64_t duration, bool (*stopping)(void *), void *argument, error *err)
{
    const int64_t start = clock_steady();
    for (int64_t left = duration; left > 0; left = duration - (clock_steady() - start)) {
        if (stopping(argument))
            return error_stopped(err);
        clock_sleep(left < STOP_CHECK_INTERVAL ? left : STOP_CHECK_INTERVAL);
    }
    return true;
}

static bool is_set(void *argument)
{
    const atomic_int *const stop = *(const atomic_int **)argument;
    return stop && *stop;
}

bool pause_unless_set(int64_t duration, const atomic_int *stop, error *err)
{
    return pause_unless(duration, is_set, (void *)&stop, err);
}

void pause_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void pause_on(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until)
{
    pthread_cond_timedwait(condition, lock, &(struct timespec){until / SECOND, until % SECOND});
}
