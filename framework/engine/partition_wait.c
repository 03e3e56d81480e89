#include "engine/partition_wait.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/commit.h"
#include "engine/partition_launch.h"
#include "engine/partition_run.h"
#include "engine/progress.h"
#include "engine/results.h"
#include "engine/step_setup.h"

#define STOP_CHECK_INTERVAL (50 * MILLISECOND)
#define NAP (2 * MILLISECOND)

typedef struct {
    step *owner;
    const partition_launcher *launcher; /* or NULL */
    void *launched;
    size_t unfinished;
    error *err;
    bool failed;

    /* A lane is a thread of this process that runs one partition after another. */
    unsigned lanes;
    execution lane_run;
    partition_origin origin;
    atomic_uint lane_ends; /* of partitions and lanes, so that a wait can be cut short */
    atomic_bool ending;
    atomic_flag lane_failed;
    error lane_failure;
} waiting;

static bool is_over(const waiting *self)
{
    return self->ending || *self->owner->run->stop;
}

typedef struct {
    unsigned here;
    uint64_t elsewhere;
} news;

static news news_so_far(const waiting *self)
{
    return (news){self->lane_ends, repository_partition_news(self->owner->run->store)};
}

static void pause_for_news(waiting *self, news seen, int64_t until)
{
    while (!is_over(self) && self->lane_ends == seen.here && clock_steady() < until &&
           !repository_await_partitions(self->owner->run->store, seen.elsewhere,
                                        self->lanes ? NAP : STOP_CHECK_INTERVAL))
        continue;
}

/* ---- Lanes ---- */

static void give_up_lane(waiting *self, const error *cause)
{
    if (!atomic_flag_test_and_set(&self->lane_failed))
        self->lane_failure = *cause;
    self->ending = true;
}

/* After a lost transaction the whole step goes back, so that its `retry` counts the tries. */
static bool lane_goes_on(partition_outcome outcome, const error *cause)
{
    return outcome != PARTITION_REFUSED &&
           !(outcome == PARTITION_LEFT && cause->class == ERROR_UNDONE);
}

/* It stays while others hold partitions, since they may die. */
static void run_lane(waiting *self)
{
    const execution *const run = self->owner->run;
    const partition_request request = {run->outermost->file->name, run->held.instance,
                                       .step = self->owner->plan.name};
    for (bool more = true; more && !is_over(self);) {
        arena pool = {0};
        partition_claim taken;
        error err;
        const news seen = news_so_far(self);
        if (!repository_take_partition(run->store, &request, &pool, &taken, &err) ||
            (taken.held.token && !lane_goes_on(partition_run(&self->origin, &taken, &err), &err)))
            give_up_lane(self, &err);
        else if (taken.held.token)
            self->lane_ends++;
        else if ((more = taken.others_busy))
            pause_for_news(self, seen, clock_steady() + PARTITION_HOLDER_CHECK);
        arena_free(&pool);
    }
}

static bool lanes_fit(const waiting *self)
{
    execution run = self->lane_run;
    run.in_partition = true;
    arena pool = {0};
    step trial;
    const bool fits = step_prepare(&trial, &run, self->owner->index, &(diagnostics){.pool = &pool});
    step_free(&trial);
    arena_free(&pool);
    return fits;
}

/* They divide the step's threads and memory. */
static void plan_lanes(waiting *self)
{
    step *const owner = self->owner;
    const buffer *const planned = &owner->commits.sent.packed;
    self->origin =
        (partition_origin){&self->lane_run,
                           owner->index,
                           {arena_copy(&owner->pool, planned->data, planned->size), planned->size}};
    self->lane_run = *owner->run;
    self->lane_run.threads = owner->worker_count * owner->run->share;
    for (self->lanes = (unsigned)size_min(owner->worker_count, self->unfinished);;
         self->lanes /= 2) {
        self->lane_run.share = owner->run->share * self->lanes;
        if (self->lanes <= 1 || lanes_fit(self))
            return;
    }
}

/* ---- Looking on ---- */

static bool fail_as(const step_record *failed, error *err)
{
    const char *const message = results_get(failed->results, RESULT_ERROR);
    const char *const hint = results_get(failed->results, RESULT_HINT);
    error_set(err, ERROR_FATAL, "%s", message ? message : "a partition has failed");
    return error_hint(err, "%s", hint ? hint : "");
}

/* The record gets the sums, while the checkpoint in it stays as it is. */
static void show(step *owner, step_counters sum, size_t completed, size_t count)
{
    const uint64_t total = owner->in.total_bytes;
    owner->counters = owner->commits.latest.counters = sum;
    progress_move(owner, completed == count ? total : total / count * completed, total);
}

/* A failure is told once the others have ended, so that it is the earliest in the input. */
static bool look(waiting *self, error *err)
{
    step *const owner = self->owner;
    arena pool = {0};
    partition_record *records = NULL;
    size_t count = 0, completed = 0;
    const step_record *failed = NULL;
    step_counters sum = {0};
    bool ok = repository_list_partitions(owner->run->store, owner->run->held.instance,
                                         owner->plan.name, false, &pool, &records, &count, err);
    self->unfinished = 0;
    for (size_t i = 0; ok && i < count; i++) {
        const step_record *const each = &records[i].progress;
        step_counters_add(&sum, &each->counters);
        completed += each->status == STATUS_COMPLETED;
        self->unfinished += each->status != STATUS_COMPLETED && each->status != STATUS_FAILED;
        failed = !failed && each->status == STATUS_FAILED ? each : failed;
    }
    if (ok)
        show(owner, sum, completed, count);
    ok = ok && (self->unfinished || !failed || fail_as(failed, err));
    arena_free(&pool);
    return ok;
}

/* The end of a partition wakes it. The clock does only so that the progress is recorded. */
static bool look_on(waiting *self, error *err)
{
    step *const owner = self->owner;
    for (int64_t next_commit = clock_steady() + SECOND; !is_over(self);) {
        const news seen = news_so_far(self);
        if (!look(self, err))
            return false;
        if (!self->unfinished)
            return true;
        if (self->launcher && self->launcher->poll && !self->launcher->poll(self->launched, err))
            return false;
        if (clock_steady() >= next_commit) {
            if (!commit_now(owner, err))
                return false;
            next_commit = clock_steady() + SECOND;
        }
        pause_for_news(self, seen, next_commit);
    }
    return true;
}

static void take_part(void *argument, unsigned index)
{
    waiting *const self = argument;
    if (index < self->lanes) {
        run_lane(self);
        return;
    }
    self->failed = !look_on(self, self->err);
    self->ending = true;
}

static bool run_all(waiting *self, error *err)
{
    const partition_launcher *const launcher = self->launcher;
    const execution *const run = self->owner->run;
    if (!launcher)
        plan_lanes(self);
    else if (launcher->start &&
             !launcher->start(self->owner, self->unfinished, &self->launched, err))
        return false;
    run->executor->run(run->executor, self->lanes + 1, take_part, self);
    if (launcher && launcher->cancel)
        launcher->cancel(self->launched);
    error later;
    const bool ok = look(self, self->failed ? &later : err) && !self->failed;
    if (*run->stop)
        return error_stopped(err);
    if (ok && self->unfinished)
        *err = self->lane_failure;
    return ok && !self->unfinished;
}

bool partition_wait(step *self, error *err)
{
    const execution *const run = self->run;
    waiting wait = {self, partition_launcher_for(self), .err = err,
                    .lane_failed = ATOMIC_FLAG_INIT};
    if (repository_open_partitions(run->store, &run->held, self->plan.name, true, err) &&
        look(&wait, err) && (!wait.unfinished || run_all(&wait, err)))
        return true;
    error unclosed; /* they are not offered once the run has ended, either */
    repository_open_partitions(run->store, &run->held, self->plan.name, false, &unclosed);
    return false;
}
