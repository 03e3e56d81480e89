/* The state machine on its SQLite storage, under a simulated clock and simulated deaths. */
#include "queue/queue.h"
#include "base/clock.h"
#include "queue/sql_storage.h"
#include "queue/sqlite_storage.h"
#include "repository/sqlite_backend.h"
#include "support/support.h"

#include <stdlib.h>

typedef struct {
    queue line;
    queue_storage_operations operations;
    int64_t now;
    error err;
} world;

#define MUST_WORK(self, call) ((call) ? (void)0 : FAIL("%s: %s", #call, (self)->err.message))

/* Owners are numbered upwards, and all but the newest two have died. */
static int64_t newest_owner;

static bool is_alive(queue_storage *storage, int64_t owner, bool *alive, error *err)
{
    (void)storage;
    (void)err;
    *alive = owner > newest_owner - 2;
    return true;
}

static int64_t read_clock(void *self)
{
    return ((world *)self)->now;
}

static void close_world(void *self)
{
    queue_end(&((world *)self)->line, false, &((world *)self)->err);
    queue_storage_close(((world *)self)->line.storage);
}

/* A transaction is open throughout. */
static world *open_world(const char *name, queue_policy policy)
{
    world *const self = ARENA_NEW(test_pool(), world, 1);
    queue_storage *storage = NULL;
    MUST_WORK(self, queue_storage_open(scratch_path(name), true, &storage, &self->err));
    MUST_WORK(self, database_script(&sqlite_backend_of(((sql_queues *)storage)->db)->db,
                                    "PRAGMA synchronous = OFF", &self->err));
    self->operations = *storage->operations;
    self->operations.is_alive = is_alive;
    storage->operations = &self->operations;
    self->line = (queue){storage, "q", read_clock, self, policy, .deaths = 0};
    self->now = 1000 * SECOND;
    newest_owner = 2;
    MUST_WORK(self, queue_begin(&self->line, &self->err));
    test_defer(close_world, self);
    return self;
}

static void pass_time(world *self, int64_t duration)
{
    MUST_WORK(self, queue_end(&self->line, true, &self->err));
    self->now += duration;
    MUST_WORK(self, queue_begin(&self->line, &self->err));
}

static void add(world *self, const char *key, const char *payload)
{
    queue_batch batch = {0};
    queue_batch_add(&batch, text_slice(key), text_slice(payload));
    MUST_WORK(self, queue_add(&self->line, &batch, &self->err));
    queue_batch_free(&batch);
}

typedef struct {
    queue_lease lease;
    queue_items taken;
} loan;

static loan take(world *self, queue_holder *holder, size_t most)
{
    loan lent;
    MUST_WORK(self, queue_reclaim(&self->line, holder, &self->err));
    MUST_WORK(self, queue_take(&self->line, holder, most, MIB, test_pool(), &lent.lease,
                               &lent.taken, &self->err));
    return lent;
}

static void complete(world *self, queue_holder *holder, const loan *lent)
{
    bool more = false;
    MUST_WORK(self, queue_complete(&self->line, holder, lent->lease.number, lent->lease.number,
                                   &more, &self->err));
}

static void fail_item(world *self, queue_holder *holder, loan *lent, size_t index, bool for_good)
{
    MUST_WORK(self, queue_fail(&self->line, holder, &lent->lease, lent->taken.items[index].place,
                               "no", for_good, &self->err));
}

static int64_t next_wait(world *self, const queue_holder *holder)
{
    queue_outlook outlook;
    MUST_WORK(self, queue_look_ahead(&self->line, holder, &outlook, &self->err));
    return outlook.wait;
}

static const char *text_of(batchrun_slice bytes)
{
    return arena_copy(test_pool(), bytes.data, bytes.size);
}

/* ---- The reference: one record for each key, and a search for whatever is needed ---- */

enum { KEYS = 12, ATTEMPTS = 3, DELAY = 10 };

typedef enum { ABSENT, WAITING, RETRYING, RUNNING, DEAD, STATES } key_state;

typedef struct {
    key_state state;
    int64_t payload, due, order, failures;
    bool again;   /* an add came while it ran */
    bool started; /* and was then given back */
} model_key;

typedef struct {
    world *real;
    random_source dice;
    model_key keys[KEYS];
    int64_t order, payloads, coalesced;
    queue_holder holders[2]; /* the older first */
    loan loans[2][KEYS];
    size_t loan_counts[2];
} model;

static void line_up(model *self, model_key *key, key_state state, int64_t delay)
{
    key->state = state;
    key->due = self->real->now + delay;
    key->order = ++self->order;
    key->again = key->started = false;
}

static void model_add(model *self)
{
    queue_batch batch = {0};
    for (size_t count = 1 + random_below(&self->dice, 4); count--;) {
        const size_t index = random_below(&self->dice, KEYS);
        model_key *const key = &self->keys[index];
        key->payload = ++self->payloads;
        key->failures = 0;
        if (key->state == ABSENT || key->state == DEAD)
            line_up(self, key, WAITING, 0);
        else if ((key->state == RUNNING || key->started) && !key->again)
            key->again = true;
        else
            self->coalesced++;
        queue_batch_add(&batch, text_slice(text_format("%zu", index)),
                        text_slice(text_format("%lld", (long long)key->payload)));
    }
    MUST_WORK(self->real, queue_add(&self->real->line, &batch, &self->real->err));
    queue_batch_free(&batch);
}

static model_key *first_due(model *self)
{
    model_key *first = NULL;
    for (model_key *key = self->keys; key < self->keys + KEYS; key++)
        if ((key->state == WAITING || key->state == RETRYING) && key->due <= self->real->now &&
            (!first || key->due < first->due ||
             (key->due == first->due && key->order < first->order)))
            first = key;
    return first;
}

static model_key *key_of(model *self, const queue_item *item)
{
    return &self->keys[strtol(text_of(item->key), NULL, 10)];
}

static void model_take(model *self, size_t who)
{
    const size_t most = 1 + random_below(&self->dice, 4);
    const loan lent = take(self->real, &self->holders[who], most);
    assert_in_range(lent.taken.count, first_due(self) ? 1 : 0, most);
    for (size_t i = 0; i < lent.taken.count; i++) {
        model_key *const key = key_of(self, &lent.taken.items[i]);
        assert_ptr_equal(key, first_due(self));
        assert_int_equal(strtol(text_of(lent.taken.items[i].payload), NULL, 10), key->payload);
        assert_int_equal(lent.taken.items[i].failures, key->failures);
        self->coalesced += key->again;
        key->state = RUNNING;
        key->again = key->started = false;
    }
    if (lent.taken.count)
        self->loans[who][self->loan_counts[who]++] = lent;
}

static void model_fail(model *self, model_key *key, bool for_good)
{
    if (key->again)
        line_up(self, key, WAITING, 0);
    else if (++key->failures == ATTEMPTS || for_good)
        line_up(self, key, DEAD, 0);
    else
        line_up(self, key, RETRYING, DELAY << (key->failures - 1));
}

static void model_finish(model *self, size_t who, loan lent)
{
    for (size_t i = 0; i < lent.taken.count; i++) {
        if (random_below(&self->dice, 2))
            continue;
        const bool for_good = !random_below(&self->dice, 8);
        fail_item(self->real, &self->holders[who], &lent, i, for_good);
        model_fail(self, key_of(self, &lent.taken.items[i]), for_good);
    }
    complete(self->real, &self->holders[who], &lent);
    for (size_t i = 0; i < lent.taken.count; i++) {
        model_key *const key = key_of(self, &lent.taken.items[i]);
        if (key->state == RUNNING)
            line_up(self, key, key->again ? WAITING : ABSENT, 0);
    }
}

static void model_put_back(model *self, const loan *lent)
{
    for (size_t i = 0; i < lent->taken.count; i++) {
        key_of(self, &lent->taken.items[i])->state = WAITING;
        key_of(self, &lent->taken.items[i])->started = true;
    }
}

static void model_end_loan(model *self, size_t who, bool untried)
{
    if (!self->loan_counts[who])
        return;
    loan *const slot = &self->loans[who][random_below(&self->dice, self->loan_counts[who])];
    const loan lent = *slot;
    *slot = self->loans[who][--self->loan_counts[who]];
    if (!untried) {
        model_finish(self, who, lent);
        return;
    }
    MUST_WORK(self->real,
              queue_return(&self->real->line, &self->holders[who], &lent.lease, &self->real->err));
    model_put_back(self, &lent);
}

static void model_kill_older(model *self)
{
    for (size_t i = 0; i < self->loan_counts[0]; i++)
        model_put_back(self, &self->loans[0][i]);
    memcpy(self->loans[0], self->loans[1], sizeof self->loans[0]);
    self->loan_counts[0] = self->loan_counts[1];
    self->loan_counts[1] = 0;
    self->holders[0] = self->holders[1];
    self->holders[1] = (queue_holder){++newest_owner, .hoards = true};
}

static void model_revive(model *self)
{
    world *const real = self->real;
    queue_items dead;
    MUST_WORK(real, queue_list(&real->line, &QUEUE_ALL_DEAD, test_pool(), &dead, &real->err));
    MUST_WORK(real, queue_revive(&real->line, dead, &real->err));
    for (size_t i = 0; i < dead.count; i++) {
        model_key *const key = key_of(self, &dead.items[i]);
        assert_int_equal(key->state, DEAD);
        assert_string_equal(dead.items[i].last_error, "no");
        key->failures = 0;
        line_up(self, key, WAITING, 0);
    }
}

static void compare_counts(model *self)
{
    int64_t expected[STATES] = {0};
    for (size_t i = 0; i < KEYS; i++)
        expected[self->keys[i].state]++;
    queue_counts found;
    MUST_WORK(self->real, queue_count(&self->real->line, &found, &self->real->err));
    assert_int_equal(found.waiting, expected[WAITING]);
    assert_int_equal(found.retrying, expected[RETRYING]);
    assert_int_equal(found.running, expected[RUNNING]);
    assert_int_equal(found.dead, expected[DEAD]);
    assert_int_equal(found.coalesced, self->coalesced);
}

static const queue_policy doubling = {{ATTEMPTS, DELAY, .multiplier = 2}, .crashes = 3};

TEST(random_histories_agree_with_the_reference)
{
    for (uint64_t seed = 1; seed <= 8; seed++) {
        model self = {open_world(text_format("state%u", (unsigned)seed), doubling),
                      {seed},
                      .holders = {{1, .hoards = true}, {2, .hoards = true}}};
        for (int step = 0; step < 2500; step++) {
            const size_t choice = random_below(&self.dice, 40);
            const size_t who = random_below(&self.dice, 2);
            if (choice < 2 + seed)
                model_add(&self);
            else if (choice < 20)
                model_take(&self, who);
            else if (choice < 33)
                model_end_loan(&self, who, choice == 20);
            else if (choice < 38)
                pass_time(self.real, (int64_t)random_below(&self.dice, 2 * DELAY));
            else
                (choice == 38 ? model_kill_older : model_revive)(&self);
            compare_counts(&self);
        }
    }
}

/* ---- Single rules ---- */

TEST(items_in_stock_keep_their_order_count_as_waiting_and_take_newer_payloads)
{
    world *const self = open_world("state", doubling);
    queue_holder holder = {.owner = 2};
    for (int i = 0; i < 7; i++)
        add(self, text_format("%d", i), "old");
    MUST_WORK(self, queue_stock(&self->line, 2, 2, MIB, &self->err));
    add(self, "3", "new");
    queue_counts counts;
    MUST_WORK(self, queue_count(&self->line, &counts, &self->err));
    assert_int_equal(counts.waiting, 7);
    const char *seen = "";
    for (loan lent; (lent = take(self, &holder, 9)).taken.count; seen = text_format("%s|", seen)) {
        for (size_t i = 0; i < lent.taken.count; i++)
            seen = text_format("%s%s%s", seen, text_of(lent.taken.items[i].key),
                               text_of(lent.taken.items[i].payload));
        complete(self, &holder, &lent);
    }
    assert_string_equal(seen, "0old1old|2old3new|4old5old6old|");
}

TEST(after_100_failures_the_delay_stays_at_max_delay)
{
    world *const self = open_world(
        "state",
        (queue_policy){{1000, SECOND, .max_delay = 60 * SECOND, .multiplier = 2}, .crashes = 1});
    queue_holder holder = {.owner = 2};
    add(self, "k", "1");
    for (int failures = 0; failures < 100; failures++) {
        loan lent = take(self, &holder, 1);
        assert_int_equal(lent.taken.count, 1);
        fail_item(self, &holder, &lent, 0, false);
        const int64_t expected = (failures < 6 ? 1 << failures : 60) * SECOND;
        assert_int_equal(next_wait(self, &holder), expected);
        pass_time(self, expected - 1);
        assert_int_equal(take(self, &holder, 1).taken.count, 0);
        pass_time(self, 1);
    }
}

TEST(no_try_starts_after_max_elapsed)
{
    world *const self = open_world(
        "state", (queue_policy){{1000, 10, .max_elapsed = 35, .multiplier = 1}, .crashes = 1});
    queue_holder holder = {.owner = 2};
    add(self, "k", "1");
    int tries = 0;
    for (loan lent; (lent = take(self, &holder, 1)).taken.count; tries++, pass_time(self, 10))
        fail_item(self, &holder, &lent, 0, false);
    assert_int_equal(tries, 4);
    assert_int_equal(self->line.line.counts.dead, 1);
}

TEST(debounce_waits_for_quiet_but_not_past_max_wait)
{
    world *const self = open_world("state", (queue_policy){.debounce = 10, .max_wait = 25});
    queue_holder holder = {.owner = 2};
    add(self, "calm", "1");
    for (int time = 0; time < 25; time++, pass_time(self, 1)) {
        add(self, "restless", text_format("%d", time));
        const loan lent = take(self, &holder, 5);
        assert_int_equal(lent.taken.count, time == 10);
        if (time == 10)
            assert_string_equal(text_of(lent.taken.items->key), "calm");
    }
    const loan lent = take(self, &holder, 5);
    assert_int_equal(lent.taken.count, 1);
    assert_string_equal(text_of(lent.taken.items->payload), "24");
}

TEST(a_clock_that_goes_back_stretches_no_wait)
{
    world *const self = open_world("state", doubling);
    queue_holder holder = {.owner = 2};
    add(self, "failed", "1");
    loan lent = take(self, &holder, 1);
    fail_item(self, &holder, &lent, 0, false);
    add(self, "fresh", "1");
    pass_time(self, -500 * SECOND);
    assert_int_equal(take(self, &holder, 5).taken.count, 1);
    pass_time(self, DELAY);
    assert_int_equal(take(self, &holder, 5).taken.count, 1);
}

TEST(of_thousands_in_a_lease_only_the_killer_dies)
{
    enum { COUNT = 5000 };
    world *const self = open_world("state", doubling);
    for (int i = 0; i < COUNT; i++)
        add(self, text_format("%d", i), i == 1234 ? "poison" : "");
    size_t done = 0;
    int deaths = 0;
    queue_holder holder = {.owner = newest_owner};
    for (loan lent; (lent = take(self, &holder, COUNT)).taken.count;) {
        bool poisoned = false;
        for (size_t i = 0; i < lent.taken.count; i++) {
            assert_int_equal(lent.taken.items[i].failures, 0);
            poisoned |= lent.taken.items[i].payload.size != 0;
        }
        if (poisoned) {
            holder = (queue_holder){.owner = newest_owner += 2};
            assert_in_range(++deaths, 1, 5);
        } else {
            complete(self, &holder, &lent);
            done += lent.taken.count;
        }
    }
    assert_int_equal(done, COUNT - 1);
    assert_int_equal(self->line.line.counts.dead, 1);
}

TEST(a_suspect_is_lent_only_to_a_holder_with_nothing_else)
{
    world *const self = open_world("state", doubling);
    queue_holder older = {.owner = 1};
    queue_holder newer = {.owner = 2};
    for (int i = 0; i < 4; i++)
        add(self, text_format("%d", i), "");
    take(self, &older, 2);
    const loan own = take(self, &newer, 1);
    newest_owner++;
    assert_int_equal(take(self, &newer, 5).taken.count, 0);
    complete(self, &newer, &own);
    assert_int_equal(take(self, &newer, 5).taken.count, 1);
    assert_int_equal(take(self, &newer, 5).taken.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(random_histories_agree_with_the_reference),
        SCRATCH_TEST(items_in_stock_keep_their_order_count_as_waiting_and_take_newer_payloads),
        SCRATCH_TEST(after_100_failures_the_delay_stays_at_max_delay),
        SCRATCH_TEST(no_try_starts_after_max_elapsed),
        SCRATCH_TEST(debounce_waits_for_quiet_but_not_past_max_wait),
        SCRATCH_TEST(a_clock_that_goes_back_stretches_no_wait),
        SCRATCH_TEST(of_thousands_in_a_lease_only_the_killer_dies),
        SCRATCH_TEST(a_suspect_is_lent_only_to_a_holder_with_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
