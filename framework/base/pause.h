/* Waits that can be cut short. Times are those of base/clock.h. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* Sleeps, and fails with ERROR_STOPPED if `stopping` says so before the time is up. */
bool pause_unless(int64_t duration, bool (*stopping)(void *), void *argument, error *err);
/* The same for a stop flag, which may be NULL. */
bool pause_unless_set(int64_t duration, const atomic_int *stop, error *err);

/* Makes a condition for `pause_on`. */
void pause_condition_init(pthread_cond_t *condition);
/* As pthread_cond_wait, but no later than `until` on the steady clock. */
void pause_on(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until);
