#include "engine/attempt.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "engine/commit.h"
#include "engine/flow_run.h"
#include "engine/hooks.h"
#include "engine/memo.h"
#include "engine/progress.h"
#include "engine/results.h"
#include "engine/resume.h"
#include "engine/retry.h"
#include "engine/rewind.h"
#include "engine/sweep.h"
#include "engine/transactions.h"
#include "spec/schedule.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const job_request *request;
    arena pool;
    pthread_mutex_t listening;
    atomic_size_t libraries;
    watcher watching;
    supervisor children;
    execution run;
    saved_steps saved;
    batchrun_tries setbacks;
    flow *steps; /* NULL if it could not be made */
    bool begun;  /* all that earlier executions left has been accounted for */
} attempt;

static bool begin(attempt *self, const claim *held, param_values params, error *err)
{
    const job_request *const request = self->request;
    self->setbacks = request->setbacks;
    self->children = supervisor_for(held->lock);
    self->run = (execution){
        .job = request->job,
        .outermost = request->job,
        .scope = {.params = params, .instance = held->instance},
        .threads = request->threads,
        .share = 1,
        .libraries = &self->libraries,
        .executor = &thread_executor,
        .stop = request->stop,
        .input_archived = request->content && !*request->content,
        .forced = request->fresh && request->force,
        .listener = request->listener,
        .listening = &self->listening,
        .watching = &self->watching,
        .children = &self->children,
        .store = request->store,
        .held = *held,
        .setbacks = &self->setbacks,
        .today = calendar_same_day_here(held->created, spec_timezone(request->job)),
        .folder = work_folder_at(&self->pool, held->workdir, request->store->folder, held->id,
                                 held->token),
    };
    self->run.folder.resumed = held->resumed;
    if (held->token)
        commit_fence(&self->run);
    if (!watcher_start(&self->watching, request->store, &self->run.held, request->stop, err) ||
        (held->resumed && !saved_steps_load(&self->saved, request->store, held, &self->pool, err)))
        return false;
    diagnostics found = {.pool = &self->pool};
    self->steps = flow_new(&self->run, NULL, &self->saved, &found);
    return !found.count || flow_fail_with(&found, err);
}

static void end(attempt *self)
{
    watcher_end(&self->watching);
    supervisor_end(&self->children);
    flow_free(self->steps);
    arena_free(&self->pool);
}

/* The command has checked the job with its own values only. */
static bool check_values(attempt *self, error *err)
{
    diagnostics found = {.pool = &self->pool};
    return self->run.held.own || job_check(self->run.job, self->run.scope.params, &found) ||
           flow_fail_with(&found, err);
}

static bool can_reread(step *each, void *unused)
{
    (void)unused;
    return retry_can_reread(each);
}

static bool run_steps(attempt *self, error *err)
{
    const job_request *const request = self->request;
    const claim *const held = &self->run.held;
    const resume_mode mode = !request->fresh  ? RESUME_WHERE_LEFT
                             : request->force ? RESUME_FORCED
                                              : RESUME_FRESH;
    if (held->killed)
        hooks_run_for_killed(self->steps, held->killed);
    self->begun =
        check_values(self, err) && (!held->resumed || resume_flow(self->steps, mode, err));
    if (self->begun && !flow_each_body(self->steps, can_reread, NULL))
        self->setbacks.failures = NO_SETBACKS;
    return self->begun && flow_run(self->steps, err);
}

/* A step whose failure was routed on still has its place in a database. */
static bool forget_if_failed(step *each, void *err)
{
    return each->status == STATUS_COMPLETED || !each->commits.any || transactions_forget(each, err);
}

static bool clean_up(const attempt *self, error *err)
{
    return flow_each_body(self->steps, forget_if_failed, err) &&
           sweep_work(&self->run, (batchrun_list){0}, err);
}

/* A failure to purge is no failure of the job's. */
static void drop_old_history(const attempt *self)
{
    const int64_t retention = self->steps->run.settings.retention;
    const job_spec *const job = self->run.job;
    uint64_t dropped = 0;
    error err;
    if (retention && !repository_purge(self->run.store, job->file->name, job->name,
                                       clock_wall() - retention, &dropped, &err))
        progress_notice(&self->run, NULL, "%s", err.message);
}

static bool record_completion(const attempt *self, error *err)
{
    buffer memo = {0};
    if (self->steps->run.settings.once || self->request->content)
        memo_make(self->steps, &memo);
    drop_old_history(self);
    const bool ok = repository_complete(
        self->run.store, &self->run.held,
        &(completion){.status = STATUS_COMPLETED, .memo = buffer_slice(&memo)}, err);
    buffer_free(&memo);
    return ok;
}

/* What it sent before its first checkpoint must come again under this instance's keys. */
static bool may_have_sent(const step *self)
{
    for (size_t i = 0; self->began_writing && i < self->plan.component_count; i++)
        if (self->members[i].traits & BATCHRUN_TRAIT_ADDS && !step_component(self, i)->commit)
            return true;
    return self->began_writing && self->acknowledgement == BATCHRUN_AT_CHECKPOINT &&
           !self->transactional;
}

static bool did_nothing(step *each, void *unused)
{
    (void)unused;
    return !each->commits.any && !each->commits.broken && !may_have_sent(each) &&
           !(step_is_tasklet(each) && (each->started || each->record.starts));
}

/* An undated instance that fails with nothing to resume from, as on a mistyped path, is not left
 * waiting. */
static bool is_not_worth_keeping(const attempt *self, const error *cause)
{
    error unswept;
    const bool backfills = self->request->firing && *self->request->firing->track;
    return !error_interrupts(cause) && !self->run.job->dated && !self->request->content &&
           !backfills && self->begun && flow_each_body(self->steps, did_nothing, NULL) &&
           clean_up(self, &unswept);
}

static void record_interruption(const attempt *self, error *cause)
{
    const bool stopped = cause->class == ERROR_STOPPED;
    buffer amendments = {0};
    if (self->begun)
        rewind_flow(self->steps, error_interrupts(cause), &amendments);
    progress_hide_secrets(&self->run, cause);
    const completion outcome = {
        .status = stopped ? STATUS_STOPPED : STATUS_FAILED,
        .abandon = is_not_worth_keeping(self, cause),
        .cause = stopped ? NULL : cause,
        .amendments = (const step_amendment *)amendments.data,
        .amendment_count = amendments.size / sizeof(step_amendment),
    };
    error unrecorded; /* then the next claim finds this execution dead, which is as good */
    repository_complete(self->run.store, &self->run.held, &outcome, &unrecorded);
    buffer_free(&amendments);
}

static bool raise_attention(step *each, void *argument)
{
    const attempt *const self = argument;
    const char *const concern = results_get(each->results, BATCHRUN_ATTENTION);
    if (!concern)
        return true;
    error err;
    error_set(&err, ERROR_FATAL, "%s/%s: %s", self->run.job->name, each->plan.name, concern);
    error_in_step(&err, each->plan.name);
    progress_alarm(&self->run, &err);
    if (self->request->attention)
        *self->request->attention = true;
    return true;
}

static bool reword(const job_request *request, param_values params, error *failure)
{
    if (request->reword)
        request->reword(request->argument, params, failure);
    return false;
}

bool attempt_run(const job_request *request, const claim *held, param_values params, error *err)
{
    attempt self = {.request = request, .listening = PTHREAD_MUTEX_INITIALIZER};
    if (request->listener.job_began)
        request->listener.job_began(request->listener.context, held);
    bool completed = begin(&self, held, params, err) || reword(request, params, err);
    if (completed) {
        completed = run_steps(&self, err) || reword(request, params, err);
        if (completed || err->class != ERROR_UNDONE)
            hooks_run_at_end(self.steps, completed ? NULL : err);
    }
    completed = completed && ((clean_up(&self, err) && record_completion(&self, err)) ||
                              reword(request, params, err));
    if (completed)
        flow_each_body(self.steps, raise_attention, &self);
    else
        record_interruption(&self, err);
    end(&self);
    return completed;
}

/* Nothing is recorded, and the hooks' work files have an id of their own, since no lock is held. */
void attempt_announce_refusal(const job_request *request, const claim_request *wanted,
                              const error *cause)
{
    attempt self = {.request = request, .listening = PTHREAD_MUTEX_INITIALIZER};
    uint64_t bits[2];
    arc4random_buf(bits, sizeof bits);
    const claim none = {.instance = -1, /* 0 would leave ${instance} unknown */
                        .id =
                            arena_format(&self.pool, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]),
                        .workdir = wanted->workdir,
                        .created = wanted->created,
                        .params = wanted->params,
                        .param_count = wanted->param_count,
                        .lock = -1};
    error err;
    const bool begun = begin(&self, &none, request->params, &err);
    if (begun)
        hooks_run_at_end(self.steps, cause);
    if (!begun || !sweep_work(&self.run, (batchrun_list){0}, &err))
        progress_notice(&self.run, NULL, "%s", err.message);
    end(&self);
}

/* Whatever has become of the job file or its databases, the instance can be given up. */
bool attempt_abandon(const job_request *request, const claim *held, param_values params, error *err)
{
    attempt self = {.request = request, .listening = PTHREAD_MUTEX_INITIALIZER};
    if (!begin(&self, held, params, err) || !resume_give_up(self.steps, err))
        progress_notice(&self.run, err->step, "%s", err->message);
    buffer memo = {0}; /* or its drop folder would take the same file again */
    if (request->job->each && self.steps)
        memo_make(self.steps, &memo);
    const completion outcome = {.status = STATUS_ABANDONED, .memo = buffer_slice(&memo)};
    const bool ok = sweep_work(&self.run, (batchrun_list){0}, err) &&
                    repository_complete(request->store, held, &outcome, err);
    buffer_free(&memo);
    end(&self);
    return ok;
}
