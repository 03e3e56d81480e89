#include "engine/watcher.h"

#include "base/clock.h"
#include "base/pause.h"

#include <time.h>

#define POLL_INTERVAL (200 * MILLISECOND)
#define TIMED_INTERVAL (20 * MILLISECOND)

/* Returns whether any step has a flag of its own. */
static bool pass_on_stops(const watcher *self)
{
    bool any = false;
    for (const watch *each = self->watches; each; each = each->next) {
        any |= each->halt != NULL;
        if (each->halt && !*each->halt && *each->outer)
            *each->halt = *each->outer;
        if (each->halt && !*each->halt && each->deadline && clock_steady() >= each->deadline)
            *each->halt = STOP_TIMED_OUT;
    }
    return any;
}

/* A failure here harms no work, and whatever causes it will fail the next checkpoint too. */
static void poll_repository(watcher *self)
{
    error ignored;
    for (watch *each = self->watches; each; each = each->next)
        if (each->name && !each->recorded)
            each->recorded = repository_mark_running(self->store, self->held, each->name,
                                                     each->started, &ignored);
    bool requested = false;
    int unset = 0;
    if (repository_stop_requested(self->store, self->held, &requested, &ignored) && requested)
        atomic_compare_exchange_strong(self->stop, &unset, STOP_REQUESTED);
}

static void *keep_watch(void *argument)
{
    watcher *const self = argument;
    pthread_mutex_lock(&self->lock);
    for (int64_t next_poll = clock_steady() + POLL_INTERVAL; !self->ending;) {
        if (clock_steady() >= next_poll) {
            poll_repository(self);
            next_poll = clock_steady() + POLL_INTERVAL;
        }
        const int64_t until = pass_on_stops(self) ? clock_steady() + TIMED_INTERVAL : next_poll;
        pause_on(&self->changed, &self->lock, until);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

bool watcher_start(watcher *self, repository *store, const claim *held, atomic_int *stop,
                   error *err)
{
    *self = (watcher){store, held, stop, PTHREAD_MUTEX_INITIALIZER, .ending = false};
    pause_condition_init(&self->changed);
    const int code = pthread_create(&self->thread, NULL, keep_watch, self);
    if (code)
        self->ending = true;
    return !code || error_system(err, code, "cannot start a thread");
}

void watcher_add(watcher *self, watch *added)
{
    pthread_mutex_lock(&self->lock);
    added->next = self->watches;
    self->watches = added;
    if (added->halt)
        pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void watcher_remove(watcher *self, watch *removed)
{
    pthread_mutex_lock(&self->lock);
    watch **link = &self->watches;
    while (*link != removed)
        link = &(*link)->next;
    *link = removed->next;
    pthread_mutex_unlock(&self->lock);
}

void watcher_end(watcher *self)
{
    pthread_mutex_lock(&self->lock);
    const bool running = !self->ending;
    self->ending = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (running)
        pthread_join(self->thread, NULL);
    poll_repository(self); /* a late stop holds for the command's next instance */
    pthread_cond_destroy(&self->changed);
}
