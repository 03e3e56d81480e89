/* A thread that looks after a running execution: it notices a request to stop, ends steps whose
 * time is up, and tells the repository which steps are running, once they have run for a moment. */
#pragma once

#include "repository/repository.h"

#include <stdatomic.h>

/* Values of a stop flag, beside the number of a signal. */
enum { STOP_REQUESTED = -1, STOP_TIMED_OUT = -2 };

typedef struct watch {
    struct watch *next;
    const char *name; /* NULL if it is not to be recorded */
    int64_t started;  /* wall clock */
    bool recorded;
    /* If `halt` is not NULL, it is set when `outer` is, or at the deadline unless that is 0. */
    atomic_int *halt;
    const atomic_int *outer;
    int64_t deadline;
} watch;

typedef struct {
    repository *store;
    const claim *held;
    atomic_int *stop;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    watch *watches;
    bool ending;
    pthread_t thread;
} watcher;

bool watcher_start(watcher *self, repository *store, const claim *held, atomic_int *stop,
                   error *err);
/* For any thread. The watch must stay where it is until it is removed. */
void watcher_add(watcher *self, watch *added);
void watcher_remove(watcher *self, watch *removed);
void watcher_end(watcher *self);
