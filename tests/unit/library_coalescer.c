#include "base/clock.h"
#include "support/support.h"

#include <batchrun/batchrun.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HOUR (3600 * SECOND)

/* A payload that starts with G waits for the gate, one with F fails, and one with X gives up. */
typedef struct {
    batchrun_coalescer *queue;
    atomic_int at_gate;
    atomic_bool gate_open;
    pthread_mutex_t lock;
    char story[1024];
} fixture;

static void note(fixture *self, const char *what, const batchrun_item *item)
{
    pthread_mutex_lock(&self->lock);
    const size_t used = strlen(self->story);
    (void)snprintf(self->story + used, sizeof self->story - used, "%s%.*s=%.*s#%d ", what,
                   (int)item->key.size, item->key.data, (int)item->payload.size, item->payload.data,
                   (int)item->attempt);
    pthread_mutex_unlock(&self->lock);
}

static batchrun_verdict act(void *context, const batchrun_item *item, batchrun_error *err)
{
    fixture *const self = context;
    const char *order = item->payload.data;
    note(self, "", item);
    if (*order == 'G') {
        for (self->at_gate++; !self->gate_open;)
            clock_sleep(MILLISECOND);
        order++;
    }
    batchrun_error_set(err, "no");
    if (*order == 'X')
        return BATCHRUN_GIVE_UP;
    return *order == 'F' ? BATCHRUN_TRY_AGAIN : BATCHRUN_DONE;
}

static void note_failure(void *context, const batchrun_item *item, const batchrun_error *err)
{
    note(context, err->outcome == BATCHRUN_OUTCOME_STOPPED ? "left " : err->message, item);
}

static void close_fixture(void *context)
{
    fixture *const self = context;
    self->gate_open = true;
    batchrun_coalescer_close(self->queue);
    self->queue = NULL;
}

static fixture *open_fixture(unsigned threads, int64_t attempts, int64_t delay)
{
    fixture *const self = ARENA_NEW(test_pool(), fixture, 1);
    pthread_mutex_init(&self->lock, NULL);
    const batchrun_retry retry = {sizeof retry, attempts, .delay = delay};
    const batchrun_handlers handlers = {sizeof handlers, self, act, .failed = note_failure};
    self->queue = batchrun_coalescer_open(&handlers, &retry, threads, NULL);
    assert_non_null(self->queue);
    test_defer(close_fixture, self);
    return self;
}

static void add(fixture *self, const char *key, const char *payload)
{
    assert_true(batchrun_coalescer_add(self->queue, text_slice(key), text_slice(payload), NULL));
}

static batchrun_figures figures_of(batchrun_coalescer *queue)
{
    batchrun_figures figures = {.size = sizeof figures};
    batchrun_coalescer_figures(queue, &figures);
    return figures;
}

static const char *finish(fixture *self)
{
    self->gate_open = true;
    batchrun_coalescer_wait(self->queue);
    return self->story;
}

static size_t threads_of_process(void)
{
    glob_t found;
    MUST(glob("/proc/self/task/*", 0, NULL, &found) == 0);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(the_newest_payload_wins_and_keeps_its_place)
{
    fixture *const self = open_fixture(1, 1, 0);
    add(self, "g", "G.");
    WAIT_UNTIL(self->at_gate);
    add(self, "c", "1");
    add(self, "b", "1");
    assert_int_equal(figures_of(self->queue).waiting, 2);
    for (const char *const *key = LIST("z", "a", "y", "c", "z"); *key; key++)
        add(self, *key, "2");
    add(self, "c", "3");
    assert_string_equal(finish(self), "g=G.#1 c=3#1 b=1#1 z=2#1 a=2#1 y=2#1 ");
    assert_int_equal(figures_of(self->queue).coalesced, 3);
}

TEST(adds_to_a_running_key_give_one_more_run_afterwards)
{
    fixture *const self = open_fixture(4, 1, 0);
    add(self, "k", "GF");
    WAIT_UNTIL(self->at_gate);
    add(self, "k", "1");
    add(self, "k", "2");
    add(self, "other", "1");
    WAIT_UNTIL(figures_of(self->queue).succeeded == 1);
    assert_string_equal(finish(self), "k=GF#1 other=1#1 k=2#1 ");
}

TEST(the_failure_handler_follows_the_last_attempt_and_the_key_can_live_again)
{
    fixture *const self = open_fixture(2, 3, MILLISECOND);
    add(self, "k", "F");
    finish(self);
    add(self, "k", "X");
    finish(self);
    add(self, "k", "1");
    assert_string_equal(finish(self), "k=F#1 k=F#2 k=F#3 nok=F#3 k=X#1 nok=X#1 k=1#1 ");
    assert_int_equal(figures_of(self->queue).failed, 2);
}

TEST(a_retry_holds_no_thread_and_a_close_hands_it_back)
{
    fixture *const self = open_fixture(1, 2, HOUR);
    add(self, "a", "F");
    add(self, "b", "F");
    WAIT_UNTIL(figures_of(self->queue).retrying == 2);
    add(self, "a", "1");
    add(self, "c", "1");
    WAIT_UNTIL(figures_of(self->queue).succeeded == 1);
    close_fixture(self);
    assert_string_equal(self->story, "a=F#1 b=F#1 c=1#1 left a=1#0 left b=F#1 ");
}

TEST(threads_run_side_by_side_and_are_gone_when_idle)
{
    const size_t before = threads_of_process();
    fixture *const self = open_fixture(3, 1, 0);
    assert_true(threads_of_process() <= before); /* an earlier test's may be leaving */
    for (int round = 1; round <= 2; round++) {
        self->gate_open = false;
        self->at_gate = 0;
        for (const char *const *key = LIST("a", "b", "c", "d"); *key; key++)
            add(self, *key, "G.");
        WAIT_UNTIL(self->at_gate == 3);
        const batchrun_figures busy = figures_of(self->queue);
        assert_true(busy.threads == 3 && busy.running == 3 && busy.waiting == 1);
        assert_true(busy.cpu_time > 0 && busy.memory > 100 * KIB && busy.peak_memory > 100 * KIB);
        finish(self);
        WAIT_UNTIL(threads_of_process() <= before && figures_of(self->queue).threads == 0);
    }
}

TEST(adds_of_many_lengths_keep_their_order_while_no_thread_takes_them)
{
    fixture *const self = open_fixture(1, 1, 0);
    add(self, "g", "G.");
    WAIT_UNTIL(self->at_gate);
    for (int i = 0; i < 6000; i++)
        add(self, LIST("c", "a", "b")[i % 3], text_format("%0*d", i % 1000 ? i % 50 : 300000, i));
    add(self, "b", "1");
    add(self, "c", "2");
    add(self, "a", "3");
    assert_string_equal(finish(self), "g=G.#1 c=2#1 a=3#1 b=1#1 ");
    assert_int_equal(figures_of(self->queue).coalesced, 6000);
}

TEST(mistakes_are_refused_with_their_cause)
{
    batchrun_error err;
    const fixture *const self = open_fixture(1, 1, 0);
    assert_false(batchrun_coalescer_add(self->queue, text_slice(""), text_slice("1"), &err));
    assert_contains(err.message, "the key is empty");
    assert_null(
        batchrun_coalescer_open(&(batchrun_handlers){.size = sizeof(size_t)}, NULL, 0, &err));
    assert_contains(err.message, "`process`");
    const batchrun_handlers handlers = {sizeof handlers, .process = act};
    const batchrun_retry wild = {sizeof wild, .jitter = 2};
    assert_null(batchrun_coalescer_open(&handlers, &wild, 0, &err));
    assert_int_equal(err.outcome, BATCHRUN_OUTCOME_REFUSED);
}

/* ---- Many threads ---- */

enum { ADDERS = 4, KEYS = 3000, ADDS = 40000 };

/* Each key belongs to one adder, whose payloads count up. `seen` is plain, so that TSan finds any
 * two runs of a key that are not ordered. */
typedef struct {
    batchrun_coalescer *queue;
    atomic_uint adders;
    int added[KEYS], seen[KEYS], done[KEYS];
    atomic_int faults;
} crowd;

static void *add_many(void *context)
{
    crowd *const self = context;
    const unsigned own = self->adders++;
    for (unsigned i = 0, seed = own; i < ADDS; i++) {
        const int key = rand_r(&seed) % (i % 2 ? KEYS / ADDERS : 3) * ADDERS + (int)own;
        const int payload[] = {key, ++self->added[key]};
        char name[16];
        const batchrun_slice text = {name, (size_t)snprintf(name, sizeof name, "%d", key)};
        self->faults += !batchrun_coalescer_add(
            self->queue, text, (batchrun_slice){(const char *)payload, sizeof payload}, NULL);
        if (i % 4000 == 0)
            clock_sleep(12 * MILLISECOND);
    }
    return NULL;
}

static batchrun_verdict check_order(void *context, const batchrun_item *item, batchrun_error *err)
{
    (void)err;
    crowd *const self = context;
    const int *const payload = (const int *)item->payload.data;
    int *const seen = &self->seen[payload[0]];
    self->faults += item->attempt == 1 ? payload[1] <= *seen : payload[1] != *seen;
    *seen = payload[1];
    return payload[1] % 3 == 0 && item->attempt < 3 ? BATCHRUN_TRY_AGAIN : BATCHRUN_DONE;
}

static void note_done(void *context, const batchrun_item *item)
{
    const int *const payload = (const int *)item->payload.data;
    ((crowd *)context)->done[payload[0]] = payload[1];
}

TEST(under_many_threads_each_key_ends_with_its_newest_payload)
{
    crowd *const self = ARENA_NEW(test_pool(), crowd, 1);
    const batchrun_retry retry = {sizeof retry, 3, MILLISECOND, .jitter = 1};
    const batchrun_handlers handlers = {sizeof handlers, self, check_order, .succeeded = note_done};
    self->queue = batchrun_coalescer_open(&handlers, &retry, 3, NULL);
    pthread_t threads[ADDERS];
    for (size_t i = 0; i < ADDERS; i++)
        MUST(pthread_create(&threads[i], NULL, add_many, self) == 0);
    for (size_t i = 0; i < ADDERS; i++)
        pthread_join(threads[i], NULL);
    batchrun_coalescer_wait(self->queue);
    const batchrun_figures end = figures_of(self->queue);
    batchrun_coalescer_close(self->queue);
    assert_int_equal(self->faults, 0);
    assert_memory_equal(self->done, self->added, sizeof self->added);
    assert_int_equal(end.waiting + end.running + end.retrying + end.failed, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_newest_payload_wins_and_keeps_its_place),
        SCRATCH_TEST(adds_to_a_running_key_give_one_more_run_afterwards),
        SCRATCH_TEST(the_failure_handler_follows_the_last_attempt_and_the_key_can_live_again),
        SCRATCH_TEST(a_retry_holds_no_thread_and_a_close_hands_it_back),
        SCRATCH_TEST(threads_run_side_by_side_and_are_gone_when_idle),
        SCRATCH_TEST(adds_of_many_lengths_keep_their_order_while_no_thread_takes_them),
        SCRATCH_TEST(mistakes_are_refused_with_their_cause),
        SCRATCH_TEST(under_many_threads_each_key_ends_with_its_newest_payload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
