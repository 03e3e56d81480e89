/* The kills are real: a child sends itself SIGKILL from inside the repository's checkpoint. A step
 * is allowed 1, 1, 2, 2, 4, 4 and so on checkpoints between kills, so a short one is killed often,
 * a long one ends, and so does one that starts over each time. */
#include "cli/verify_run.h"

#include "base/digest.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Steps whose names fall into one slot share their counts, which only means fewer kills. */
#define SLOTS 1024
#define MOST_DOUBLINGS 40

/* In memory that the parent shares with each child. */
typedef struct {
    unsigned kills[SLOTS];
    unsigned total;
    bool failed;
    error err;
} tally;

typedef struct {
    bool (*real)(repository *, const claim *, const step_record *, size_t, error *);
    kill_rule rule;
    tally *shared;
    uint64_t checkpoints[SLOTS]; /* in this process */
} killer;

static void kill_if_due(const killer *self, kill_rule moment, size_t slot, uint64_t done)
{
    const uint64_t allowed = UINT64_C(1) << size_min(self->shared->kills[slot] / 2, MOST_DOUBLINGS);
    if (self->rule != moment || done < allowed)
        return;
    self->shared->kills[slot]++;
    self->shared->total++;
    (void)raise(SIGKILL);
}

static bool checkpoint_or_die(repository *store, const claim *held, const step_record *steps,
                              size_t count, error *err)
{
    killer *const self = store->checkpoint_context;
    if (!count || !steps->checkpoint.size)
        return self->real(store, held, steps, count, err);
    const size_t slot = digest_text(0, steps->name) % SLOTS;
    kill_if_due(self, KILL_BEFORE_CHECKPOINTS, slot, self->checkpoints[slot]);
    if (!self->real(store, held, steps, count, err))
        return false;
    kill_if_due(self, KILL_AFTER_CHECKPOINTS, slot, ++self->checkpoints[slot]);
    return true;
}

static _Noreturn void be_child(job_request request, const char *state, kill_rule rule,
                               tally *shared)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    request.store = repository_open(state, REPOSITORY_WRITE, &shared->err);
    shared->failed = !request.store;
    if (request.store) {
        killer armed = {request.store->checkpoint, rule, .shared = shared};
        request.store->checkpoint = checkpoint_or_die;
        request.store->checkpoint_context = &armed;
        int64_t execution = 0;
        shared->failed = !job_run(&request, &execution, &shared->err);
        repository_close(request.store);
    }
    _exit(0);
}

static bool await_child(pid_t child, const atomic_int *stop, int *status, error *err)
{
    for (;;) {
        if (*stop)
            kill(child, SIGKILL);
        if (waitpid(child, status, 0) == child)
            return !*stop || error_stopped(err);
        if (errno != EINTR)
            return error_system(err, errno, "cannot wait for the job");
    }
}

static bool run_to_the_end(const job_request *request, verify_redirection *to, const char *state,
                           kill_rule rule, tally *shared, error *err)
{
    int status = 0;
    for (bool killed = true; killed;) {
        const unsigned kills = shared->total;
        const pid_t child = fork();
        if (child < 0)
            return error_system(err, errno, "cannot start the job");
        if (!child) {
            to->copies = true;
            be_child(*request, state, rule, shared);
        }
        if (!await_child(child, request->stop, &status, err))
            return false;
        killed = shared->total != kills;
    }
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_FATAL, "the job was ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status))
        return error_set(err, ERROR_FATAL, "a plugin exited with code %d", WEXITSTATUS(status));
    *err = shared->err;
    return !shared->failed;
}

typedef struct {
    arena *pool;
    verify_result *result;
} step_taker;

static void take_steps(void *context, const execution_report *report)
{
    const step_taker *const taker = context;
    step_report *const steps = ARENA_NEW(taker->pool, step_report, report->step_count);
    for (size_t i = 0; i < report->step_count; i++)
        steps[i] = (step_report){.name = arena_text(taker->pool, report->steps[i].name),
                                 .status = report->steps[i].status,
                                 .counters = report->steps[i].counters};
    taker->result->steps = steps;
    taker->result->step_count = report->step_count;
}

static bool read_steps(const job_spec *job, const char *state, step_taker taker, error *err)
{
    const execution_filter filter = {.file = job->file->name, .job = job->name, .latest = true};
    repository *const store = repository_open(state, REPOSITORY_READ, err);
    const bool ok = store && repository_executions(store, &filter, take_steps, &taker, err);
    repository_close(store);
    return ok;
}

bool verify_run(arena *pool, const job_request *request, verify_redirection *to, const char *state,
                kill_rule rule, verify_result *result, error *err)
{
    *result = (verify_result){0};
    tally *const shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_system(err, errno, "cannot start the job");
    const bool ended = run_to_the_end(request, to, state, rule, shared, err);
    result->kills = shared->total;
    munmap(shared, sizeof *shared);
    return ended && read_steps(request->job, state, (step_taker){pool, result}, err);
}
