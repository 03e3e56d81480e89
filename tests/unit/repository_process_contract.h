/* What the repository promises on any database, under several processes, and under kills. A child
 * opens its own connection, and the parent has none open when it forks. */
#pragma once

#include "repository_fixture.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CROWD 32
#define CHILD_BUSY 3

typedef struct {
    atomic_int go, holders, overlaps;
    atomic_long saved; /* the last checkpoint whose call returned */
} shared_memory;

typedef bool child_work(repository *store, const claim *held, shared_memory *shared, error *err);

static void unmap_shared(void *shared)
{
    munmap(shared, sizeof(shared_memory));
}

static shared_memory *share(bool go)
{
    shared_memory *const shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(shared != MAP_FAILED);
    test_defer(unmap_shared, shared);
    shared->go = go;
    return shared;
}

static pid_t start_child(const char *day, child_work *work, shared_memory *shared)
{
    const pid_t child = fork();
    MUST(child >= 0);
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (!shared->go)
        clock_sleep(MILLISECOND);
    error err;
    claim held;
    repository *const store = try_open(REPOSITORY_WRITE, &err);
    if (store && try_claim(store, day, &held, &err) && work(store, &held, shared, &err) &&
        repository_complete(
            store, &held,
            &(completion){.status = STATUS_COMPLETED, .abandon = false, .cause = NULL}, &err))
        _exit(0);
    if (err.class == ERROR_BUSY)
        _exit(CHILD_BUSY);
    print_error("child: %s\n", err.message);
    _exit(1);
}

/* Its exit code, or minus its signal. */
static int wait_for(pid_t child)
{
    int status = 0;
    MUST(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void kill_child(pid_t child)
{
    MUST(kill(child, SIGKILL) == 0);
    assert_int_equal(wait_for(child), -SIGKILL);
}

static const char *describe_afresh(bool latest)
{
    error err;
    repository *const reader = try_open(REPOSITORY_READ, &err);
    OK(reader);
    const char *const found = DESCRIBE(reader, .latest = latest);
    repository_close(reader);
    return found;
}

/* A server notices the death a moment later. */
static const char *describe_once_killed(bool latest)
{
    const char *found = "";
    WAIT_UNTIL(strstr(found = describe_afresh(latest), "killed") || !state_url);
    return found;
}

static bool work_briefly(repository *store, const claim *held, shared_memory *shared, error *err)
{
    shared->overlaps += shared->holders++ > 0;
    const bool saved = try_save(store, held, "one", STATUS_STARTED, 1, err) &&
                       try_save(store, held, "one", STATUS_COMPLETED, 2, err);
    shared->holders--;
    return saved;
}

static bool hold_while_go(repository *store, const claim *held, shared_memory *shared, error *err)
{
    if (!try_save(store, held, "one", STATUS_STARTED, 7, err))
        return false;
    shared->holders++;
    while (shared->go)
        clock_sleep(MILLISECOND);
    return true;
}

static bool count_forever(repository *store, const claim *held, shared_memory *shared, error *err)
{
    for (;; shared->saved++) {
        const uint64_t next = (uint64_t)shared->saved + 1;
        const step_record both[] = {{"one", STATUS_STARTED, .counters = {.read = next}},
                                    {"two", STATUS_STARTED, .counters = {.read = next}}};
        if (!repository_checkpoint(store, held, both, COUNT_OF(both), err))
            return false;
    }
}

TEST(distinct_instances_that_start_at_once_on_a_new_state_all_complete)
{
    shared_memory *const shared = share(false);
    pid_t children[CROWD];
    for (int i = 0; i < CROWD; i++)
        children[i] = start_child(text_format("%d", i), work_briefly, shared);
    shared->go = true;
    for (int i = 0; i < CROWD; i++)
        assert_int_equal(wait_for(children[i]), 0);
    assert_int_equal(
        text_count(DESCRIBE(open_state(REPOSITORY_READ), 0), "COMPLETED one:COMPLETED:2\n"), CROWD);
}

TEST(identical_instances_that_start_at_once_run_one_at_a_time)
{
    shared_memory *const shared = share(false);
    pid_t children[CROWD];
    for (int i = 0; i < CROWD; i++)
        children[i] = start_child("mon", work_briefly, shared);
    shared->go = true;
    size_t completed = 0;
    for (int i = 0; i < CROWD; i++) {
        const int code = wait_for(children[i]);
        assert_true(code == 0 || code == CHILD_BUSY);
        completed += code == 0;
    }
    assert_int_equal(shared->overlaps, 0);
    assert_true(completed > 0);
    const char *const history = DESCRIBE(open_state(REPOSITORY_READ), 0);
    assert_int_equal(text_count(history, "\n"), completed);
    assert_int_equal(text_count(history, " COMPLETED "), completed);
}

TEST(a_kill_is_reported_without_writing_and_recorded_by_the_next_claim)
{
    shared_memory *const shared = share(true);
    const pid_t holder = start_child("mon", hold_while_go, shared);
    WAIT_UNTIL(shared->holders);
    kill_child(holder);
    const batchrun_slice before = state_url ? (batchrun_slice){0} : read_bytes(STATE);
    assert_string_equal(describe_once_killed(false), "1/1 FAILED killed one:FAILED:7\n");
    if (!state_url)
        assert_file_bytes(STATE, before);
    repository *const store = open_state(REPOSITORY_WRITE);
    assert_true(claim_day(store, "mon").resumed);
    assert_string_equal(DESCRIBE(store, 0),
                        "1/1 FAILED killed one:FAILED:7\n1/2 STARTED one:FAILED:7\n");
}

/* Returns false if the holder took longer to die than the half second that a claim waits. */
static bool outlast_dying_holder(void)
{
    shared_memory *const shared = share(true);
    const pid_t holder = start_child("mon", hold_while_go, shared);
    WAIT_UNTIL(shared->holders);
    const int64_t start = clock_steady();
    const pid_t successor = start_child("mon", work_briefly, shared);
    clock_sleep(50 * MILLISECOND);
    kill_child(holder);
    const int code = wait_for(successor);
    assert_true(code == 0 || (code == CHILD_BUSY && clock_steady() - start >= SECOND / 2));
    if (code)
        describe_once_killed(true);
    return code == 0;
}

TEST(a_claim_outlasts_a_holder_that_is_dying)
{
    WAIT_UNTIL(outlast_dying_holder());
}

TEST(a_kill_at_any_instant_keeps_each_returned_checkpoint_whole)
{
    shared_memory *const shared = share(true);
    random_source dice = {2};
    for (int round = 0; round < 40; round++) {
        const long before = shared->saved;
        const pid_t child = start_child("mon", count_forever, shared);
        WAIT_UNTIL(shared->saved > before);
        clock_sleep((int64_t)random_below(&dice, 3 * MILLISECOND));
        kill_child(child);
        const char *const found = describe_once_killed(true);
        const long last = shared->saved;
        if (!strstr(found, text_format("killed one:FAILED:%ld two:FAILED:%ld\n", last, last)))
            assert_contains(
                found, text_format("killed one:FAILED:%ld two:FAILED:%ld\n", last + 1, last + 1));
    }
    if (!state_url)
        assert_int_equal(
            ask_sql(STATE, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
}

/* clang-format off */
#define PROCESS_TESTS(X) \
    X(distinct_instances_that_start_at_once_on_a_new_state_all_complete), \
    X(identical_instances_that_start_at_once_run_one_at_a_time), \
    X(a_kill_is_reported_without_writing_and_recorded_by_the_next_claim), \
    X(a_claim_outlasts_a_holder_that_is_dying), \
    X(a_kill_at_any_instant_keeps_each_returned_checkpoint_whole)
/* clang-format on */
