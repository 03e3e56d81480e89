/* Lets threads through one at a time, in the order of their tickets: 0, 1, 2 and so on. What one
 * wrote during its turn is visible to the next. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t serving;
    atomic_uint sleepers;
    pthread_mutex_t lock;
    pthread_cond_t moved;
} turnstile;

#define TURNSTILE_INITIALIZER                                                                      \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER                       \
    }

void turnstile_enter(turnstile *gate, uint64_t ticket);
void turnstile_leave(turnstile *gate);
