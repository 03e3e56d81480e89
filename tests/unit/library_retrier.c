#include "base/clock.h"
#include "support/support.h"

#include <batchrun/batchrun.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define HOUR (3600 * SECOND)

/* ---- An executor whose tasks run when the test says ---- */

typedef struct {
    batchrun_executor executor;
    pthread_mutex_t lock;
    struct {
        void (*call)(void *);
        void *argument;
    } tasks[2048];
    size_t room, taken;
    _Atomic size_t given;
} pool;

static bool submit(void *context, void (*task)(void *), void *argument, batchrun_error *err)
{
    pool *const self = context;
    pthread_mutex_lock(&self->lock);
    const bool ok = self->given < self->room;
    if (ok) {
        self->tasks[self->given].call = task;
        self->tasks[self->given].argument = argument;
        self->given++;
    }
    pthread_mutex_unlock(&self->lock);
    return ok || batchrun_error_set(err, "the pool is full");
}

static pool *new_pool(size_t room)
{
    pool *const self = ARENA_NEW(test_pool(), pool, 1);
    pthread_mutex_init(&self->lock, NULL);
    self->executor = (batchrun_executor){self, submit};
    self->room = room;
    return self;
}

static void run_next(pool *self)
{
    WAIT_UNTIL(self->given > self->taken);
    const size_t next = self->taken++;
    self->tasks[next].call(self->tasks[next].argument);
}

/* ---- A task that needs so many attempts ---- */

typedef struct {
    int64_t needs, wait; /* the least that it expects before the next attempt; it doubles */
    bool gives_up;
    atomic_bool held;
    pthread_t tester;
    int64_t tries, tries_by_tester, last_try, successes, failures;
    bool early;
    batchrun_outcome outcome;
    char reason[64];
    atomic_int ends;
} errand;

static batchrun_verdict try_errand(void *context, const batchrun_item *item, batchrun_error *err)
{
    (void)err;
    errand *const self = context;
    const int64_t now = clock_steady();
    self->early |= self->tries && now - self->last_try < self->wait << (self->tries - 1);
    self->last_try = now;
    self->tries++;
    self->tries_by_tester += pthread_equal(pthread_self(), self->tester) != 0;
    while (self->held)
        clock_sleep(MILLISECOND);
    if (self->gives_up)
        return BATCHRUN_GIVE_UP;
    return item->attempt == self->needs ? BATCHRUN_DONE : BATCHRUN_TRY_AGAIN;
}

static void note_success(void *context, const batchrun_item *item)
{
    errand *const self = context;
    self->successes = item->attempt;
    self->ends++;
}

static void note_failure(void *context, const batchrun_item *item, const batchrun_error *err)
{
    errand *const self = context;
    self->failures = item->attempt;
    self->outcome = err->outcome;
    (void)snprintf(self->reason, sizeof self->reason, "%.60s", err->message);
    self->ends++;
}

static bool dispatch(batchrun_retrier *retrier, errand *self, int64_t attempts, const pool *where,
                     batchrun_error *err)
{
    self->tester = pthread_self();
    const batchrun_handlers task = {sizeof task, self, try_errand, note_success, note_failure};
    const batchrun_retry retry = {sizeof retry, attempts, self->wait, .multiplier = 2};
    return batchrun_retrier_submit(retrier, &task, &retry, where ? &where->executor : NULL, err);
}

static batchrun_figures figures_of(batchrun_retrier *retrier)
{
    batchrun_figures figures = {.size = sizeof figures};
    batchrun_retrier_figures(retrier, &figures);
    return figures;
}

/* ---- Tests ---- */

TEST(each_task_has_its_own_policy_and_executor_and_ends_once)
{
    batchrun_retrier *const retrier = batchrun_retrier_open(2);
    pool *const mine = new_pool(COUNT_OF(mine->tasks));
    errand *const errands = ARENA_NEW(test_pool(), errand, 420);
    int64_t pooled_tries = 0, successes = 0;
    for (int64_t i = 0; i < 420; i++) {
        const int64_t needs = 1 + i % 5, attempts = 1 + i % 7;
        errands[i] = (errand){.needs = needs, .wait = i % 3 * MILLISECOND};
        assert_true(dispatch(retrier, &errands[i], attempts, i % 2 ? mine : NULL, NULL));
        pooled_tries += i % 2 * (needs < attempts ? needs : attempts);
        successes += needs <= attempts;
    }
    while (pooled_tries--)
        run_next(mine);
    batchrun_retrier_wait(retrier);
    assert_int_equal(figures_of(retrier).succeeded, successes);
    assert_int_equal(figures_of(retrier).failed, 420 - successes);
    WAIT_UNTIL(figures_of(retrier).threads == 0);
    batchrun_retrier_close(retrier);
    for (int64_t i = 0; i < 420; i++) {
        const errand *const each = &errands[i];
        const int64_t attempts = 1 + i % 7;
        assert_int_equal(each->ends, 1);
        assert_int_equal(each->successes, each->needs <= attempts ? each->needs : 0);
        assert_int_equal(each->failures, each->needs <= attempts ? 0 : attempts);
        assert_int_equal(each->tries_by_tester, i % 2 * each->tries);
        assert_false(each->early);
    }
}

TEST(a_task_on_an_executor_needs_no_thread_and_can_give_up)
{
    batchrun_retrier *const retrier = batchrun_retrier_open(1);
    pool *const mine = new_pool(1);
    errand task = {.gives_up = true};
    assert_true(dispatch(retrier, &task, 5, mine, NULL));
    const batchrun_figures before = figures_of(retrier);
    assert_true(before.waiting == 1 && before.threads == 0);
    run_next(mine);
    batchrun_retrier_close(retrier);
    assert_int_equal(task.failures, 1);
    assert_string_equal(task.reason, "it failed without saying why");
}

TEST(neither_busy_threads_nor_a_longer_wait_hold_up_a_retry)
{
    batchrun_retrier *const retrier = batchrun_retrier_open(1);
    pool *const mine = new_pool(3);
    errand busy = {.needs = 1, .held = true}, slow = {.wait = HOUR};
    errand quick = {.needs = 2, .wait = MILLISECOND};
    assert_true(dispatch(retrier, &busy, 1, NULL, NULL) && dispatch(retrier, &slow, 2, mine, NULL));
    run_next(mine);
    assert_true(dispatch(retrier, &quick, 2, mine, NULL));
    run_next(mine);
    run_next(mine);
    assert_int_equal(quick.successes, 2);
    WAIT_UNTIL(figures_of(retrier).running == 1);
    assert_int_equal(figures_of(retrier).retrying, 1);
    busy.held = false;
    batchrun_retrier_close(retrier);
    assert_int_equal(busy.successes, 1);
    assert_true(slow.failures == 1 && slow.outcome == BATCHRUN_OUTCOME_STOPPED);
}

TEST(a_refusal_fails_the_call_or_else_the_task)
{
    batchrun_retrier *const retrier = batchrun_retrier_open(1);
    pool *const mine = new_pool(1);
    errand first = {0}, second = {0};
    batchrun_error err;
    assert_true(dispatch(retrier, &first, 3, mine, NULL));
    assert_false(dispatch(retrier, &second, 3, mine, &err));
    assert_string_equal(err.message, "the pool is full");
    assert_false(dispatch(retrier, &second, -1, NULL, &err));
    assert_contains(err.message, "negative");
    pool *const broken = new_pool(1);
    broken->executor.submit = NULL;
    assert_false(dispatch(retrier, &second, 1, broken, &err));
    assert_contains(err.message, "`submit`");
    run_next(mine);
    batchrun_retrier_wait(retrier);
    assert_int_equal(figures_of(retrier).failed, 1);
    batchrun_retrier_close(retrier);
    assert_true(first.ends == 1 && first.failures == 1 && second.ends == 0);
    assert_string_equal(first.reason, "the pool is full");
}

static void *close_retrier(void *retrier)
{
    batchrun_retrier_close(retrier);
    return NULL;
}

TEST(a_close_waits_for_what_an_executor_holds_and_leaves_it_untried)
{
    batchrun_retrier *const retrier = batchrun_retrier_open(1);
    pool *const mine = new_pool(1);
    errand queued = {.needs = 1}, sleeping = {.wait = HOUR};
    assert_true(dispatch(retrier, &queued, 1, mine, NULL) &&
                dispatch(retrier, &sleeping, 2, NULL, NULL));
    pthread_t closer;
    MUST(pthread_create(&closer, NULL, close_retrier, retrier) == 0);
    WAIT_UNTIL(sleeping.ends);
    run_next(mine);
    pthread_join(closer, NULL);
    assert_true(queued.ends == 1 && queued.tries == 0);
    assert_int_equal(queued.outcome, BATCHRUN_OUTCOME_STOPPED);
    assert_int_equal(sleeping.outcome, BATCHRUN_OUTCOME_STOPPED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_task_has_its_own_policy_and_executor_and_ends_once),
        SCRATCH_TEST(a_task_on_an_executor_needs_no_thread_and_can_give_up),
        SCRATCH_TEST(neither_busy_threads_nor_a_longer_wait_hold_up_a_retry),
        SCRATCH_TEST(a_refusal_fails_the_call_or_else_the_task),
        SCRATCH_TEST(a_close_waits_for_what_an_executor_holds_and_leaves_it_untried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
