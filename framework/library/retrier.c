/* The retrier: each attempt at a task is an item in a coalescer, due when its backoff says.
 *
 * Tasks without an executor run on the threads of `workers`. The others wait for their retries in
 * `timer`, whose one thread only hands them over, so that busy workers cannot make them late.
 *
 * A task belongs to whoever has it: a coalescer, an executor or the thread that is trying it. */
#include "base/clock.h"
#include "base/memory.h"
#include "library/boundary.h"
#include "library/coalescer.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { WAITING, RUNNING, RETRYING, SUCCEEDED, FAILED, REFUSED, STATES } task_state;

struct batchrun_retrier {
    batchrun_coalescer *workers, *timer;
    atomic_bool closing;
    pthread_mutex_t lock; /* for the rest; taken before a coalescer's */
    pthread_cond_t changed;
    uint64_t changes, counts[STATES];
};

typedef struct {
    batchrun_retrier *retrier;
    batchrun_handlers handlers;
    batchrun_executor executor;
    backoff policy;
    batchrun_tries tries;
    task_state state;
} task;

#define ATTEMPT(number) (&(batchrun_item){.size = sizeof(batchrun_item), .attempt = (number)})

/* ---- A task's life ---- */

/* With the lock. */
static void count_as(task *self, task_state state)
{
    batchrun_retrier *const retrier = self->retrier;
    retrier->counts[self->state]--;
    retrier->counts[self->state = state]++;
    retrier->changes++;
    pthread_cond_broadcast(&retrier->changed);
}

static void become(task *self, task_state state)
{
    pthread_mutex_lock(&self->retrier->lock);
    count_as(self, state);
    pthread_mutex_unlock(&self->retrier->lock);
}

static void end_as(task *self, task_state state)
{
    become(self, state);
    free(self);
}

static void fail(task *self, const batchrun_error *failure)
{
    if (self->handlers.failed)
        self->handlers.failed(self->handlers.context, ATTEMPT(self->tries.failures), failure);
    end_as(self, FAILED);
}

static void abandon(task *self)
{
    fail(self, &(batchrun_error){BATCHRUN_OUTCOME_STOPPED, .message = BOUNDARY_LEFT_WAITING});
}

static bool schedule(task *self, task_state state, int64_t delay)
{
    batchrun_retrier *const retrier = self->retrier;
    pthread_mutex_lock(&retrier->lock);
    count_as(self, state);
    char key[17];
    const int size = snprintf(key, sizeof key, "%" PRIx64, retrier->changes);
    const bool ok =
        coalescer_add_later(self->executor.submit ? retrier->timer : retrier->workers,
                            (batchrun_slice){key, (size_t)size},
                            (batchrun_slice){(const char *)&self, sizeof(task *)}, delay);
    pthread_mutex_unlock(&retrier->lock);
    return ok;
}

static void retry_or_fail(task *self, bool may_retry, batchrun_error *failure)
{
    backoff_count_failure(&self->tries);
    const int64_t elapsed = clock_steady() - self->tries.first_failure;
    const int64_t delay =
        may_retry ? backoff_delay(&self->policy, self->tries.failures, elapsed) : -1;
    if (delay < 0)
        fail(self, boundary_explained(failure));
    else if (!schedule(self, RETRYING, delay))
        abandon(self);
}

static void attempt(void *argument)
{
    task *const self = argument;
    if (self->retrier->closing) {
        abandon(self);
        return;
    }
    become(self, RUNNING);
    const batchrun_handlers *const handlers = &self->handlers;
    const batchrun_item *const item = ATTEMPT(self->tries.failures + 1);
    batchrun_error failure;
    boundary_clear(&failure);
    const batchrun_verdict verdict = handlers->process(handlers->context, item, &failure);
    if (verdict != BATCHRUN_DONE) {
        retry_or_fail(self, verdict == BATCHRUN_TRY_AGAIN, &failure);
        return;
    }
    if (handlers->succeeded)
        handlers->succeeded(handlers->context, item);
    end_as(self, SUCCEEDED);
}

static bool hand_over(task *self, batchrun_error *refusal)
{
    boundary_clear(refusal);
    if (self->executor.submit(self->executor.context, attempt, self, refusal))
        return true;
    if (!refusal->message[0])
        batchrun_error_set(refusal, "the executor refused the task");
    return false;
}

/* ---- The coalescers' handlers ---- */

static task *task_of(const batchrun_item *item)
{
    return *(task *const *)item->payload.data;
}

static batchrun_verdict when_due(void *unused, const batchrun_item *item, batchrun_error *refusal)
{
    (void)unused;
    task *const self = task_of(item);
    if (!self->executor.submit)
        attempt(self);
    else if (!hand_over(self, refusal))
        fail(self, refusal);
    return BATCHRUN_DONE;
}

static void when_left(void *unused, const batchrun_item *item, const batchrun_error *reason)
{
    (void)unused;
    fail(task_of(item), reason);
}

/* ---- The interface ---- */

batchrun_retrier *batchrun_retrier_open(unsigned threads)
{
    const batchrun_handlers relays = {sizeof relays, .process = when_due, .failed = when_left};
    batchrun_retrier *const self = memory_zeroed(1, sizeof *self);
    *self = (batchrun_retrier){.workers = batchrun_coalescer_open(&relays, NULL, threads, NULL),
                               .timer = batchrun_coalescer_open(&relays, NULL, 1, NULL),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    return self;
}

static bool start(task *self, batchrun_error *refusal)
{
    const bool open = !self->retrier->closing;
    if (open && self->executor.submit)
        return hand_over(self, refusal);
    return (open && schedule(self, WAITING, 0)) ||
           boundary_refuse(refusal, "cannot submit the task: the retrier is being closed");
}

bool batchrun_retrier_submit(batchrun_retrier *self, const batchrun_handlers *handlers,
                             const batchrun_retry *retry, const batchrun_executor *executor,
                             batchrun_error *told)
{
    task given = {self, .executor = executor ? *executor : (batchrun_executor){0},
                  .state = WAITING};
    if (!boundary_adopt_handlers(&given.handlers, handlers, told) ||
        !boundary_adopt_retry(&given.policy, retry, told))
        return false;
    if (executor && !executor->submit)
        return boundary_refuse(told, "the executor needs a `submit` function");
    task *const added = memory_zeroed(1, sizeof *added);
    *added = given;
    pthread_mutex_lock(&self->lock);
    self->counts[WAITING]++;
    pthread_mutex_unlock(&self->lock);
    batchrun_error unheard;
    if (start(added, told ?: &unheard))
        return true;
    end_as(added, REFUSED);
    return false;
}

static bool has_tasks(const batchrun_retrier *self)
{
    return self->counts[WAITING] || self->counts[RUNNING] || self->counts[RETRYING];
}

/* It waits in the coalescers first, because they use this thread if the system gives them none. */
void batchrun_retrier_wait(batchrun_retrier *self)
{
    pthread_mutex_lock(&self->lock);
    while (has_tasks(self)) {
        const uint64_t seen = self->changes;
        pthread_mutex_unlock(&self->lock);
        batchrun_coalescer_wait(self->workers);
        batchrun_coalescer_wait(self->timer);
        pthread_mutex_lock(&self->lock);
        while (self->changes == seen)
            pthread_cond_wait(&self->changed, &self->lock);
    }
    pthread_mutex_unlock(&self->lock);
}

void batchrun_retrier_figures(batchrun_retrier *self, batchrun_figures *figures)
{
    batchrun_figures whole = {.size = sizeof whole}, timer = whole;
    batchrun_coalescer_figures(self->workers, &whole);
    batchrun_coalescer_figures(self->timer, &timer);
    whole.size = size_min(figures->size, sizeof whole);
    whole.threads += timer.threads;
    pthread_mutex_lock(&self->lock);
    whole.waiting = self->counts[WAITING];
    whole.running = self->counts[RUNNING];
    whole.retrying = self->counts[RETRYING];
    whole.succeeded = self->counts[SUCCEEDED];
    whole.failed = self->counts[FAILED];
    pthread_mutex_unlock(&self->lock);
    memcpy(figures, &whole, whole.size);
}

void batchrun_retrier_close(batchrun_retrier *self)
{
    if (!self)
        return;
    self->closing = true;
    coalescer_halt(self->timer);
    coalescer_halt(self->workers);
    batchrun_retrier_wait(self);
    batchrun_coalescer_close(self->timer);
    batchrun_coalescer_close(self->workers);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
