#include "base/turnstile.h"

#include "base/clock.h"

#include <sched.h>

/* Most turns are shorter than the time that a sleeping core takes to wake. */
#define PATIENCE (MILLISECOND / 5)

void turnstile_enter(turnstile *gate, uint64_t ticket)
{
    if (gate->serving == ticket)
        return;
    for (const int64_t until = clock_steady() + PATIENCE; clock_steady() < until; sched_yield())
        if (gate->serving == ticket)
            return;
    pthread_mutex_lock(&gate->lock);
    gate->sleepers++;
    while (gate->serving != ticket)
        pthread_cond_wait(&gate->moved, &gate->lock);
    gate->sleepers--;
    pthread_mutex_unlock(&gate->lock);
}

void turnstile_leave(turnstile *gate)
{
    gate->serving++;
    if (gate->sleepers) {
        pthread_mutex_lock(&gate->lock);
        pthread_cond_broadcast(&gate->moved);
        pthread_mutex_unlock(&gate->lock);
    }
}
