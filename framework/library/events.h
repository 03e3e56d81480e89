/* Turns the engine's listener into a program's one function of an event. */
#pragma once

#include "engine/listener.h"

#include <batchrun/batchrun.h>
#include <stdatomic.h>

/* Start with the first two members, and the lock's initializer. */
typedef struct {
    void (*listen)(void *context, const batchrun_event *); /* or NULL */
    void *context;
    pthread_mutex_t lock;
    _Atomic int64_t execution; /* the last that began */
    bool open;                 /* its end has not been told */
} event_relay;

/* It borrows the relay. */
job_listener events_listener(event_relay *relay);
/* Tells of the end of the execution that began last, if any is open. `failure` may be NULL. */
void events_end_job(event_relay *relay, const error *failure);
