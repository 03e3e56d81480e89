#include "engine/partition_worker.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/url.h"
#include "engine/flow.h"
#include "engine/partition_desk.h"
#include "engine/partition_run.h"
#include "spec/schedule.h"

/* Before a partition that had to be left is tried again. */
#define RESPITE (200 * MILLISECOND)
#define STOP_CHECK_INTERVAL (50 * MILLISECOND)

/* What is needed for one partition. */
typedef struct {
    const worker_request *request;
    arena pool;
    partition_claim taken;
    pthread_mutex_t listening;
    saved_steps saved;
    flow *steps;
    const batchrun_tries *setbacks;
    partition_desk *desk;
} errand;

static batchrun_list settings_for(errand *self, const job_spec *job)
{
    const batchrun_list all = self->request->settings;
    const char **const own = ARENA_NEW(&self->pool, const char *, all.count);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const char *const name = arena_copy(&self->pool, all.items[i], strcspn(all.items[i], "="));
        if (name_table_get(job->param_names, name) >= 0)
            own[count++] = all.items[i];
    }
    return (batchrun_list){own, count};
}

static const char *stored_value(const claim *held, const char *name)
{
    for (size_t i = 0; i < held->param_count; i++)
        if (!strcmp(held->params[i].name, name))
            return held->params[i].value;
    return NULL;
}

/* The run's own values, but for what the repository is never told. */
static bool bind_params(errand *self, const job_spec *job, param_values *values, diagnostics *found)
{
    param_values local = NULL;
    spec_resolve_params(&self->pool, job, settings_for(self, job), self->request->origin, &local,
                        &(diagnostics){.pool = &self->pool});
    const char **const merged = ARENA_NEW(&self->pool, const char *, job->param_count);
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        const char *const stored = stored_value(&self->taken.held, param->name);
        merged[i] =
            stored && !param->secret ? url_restored(&self->pool, stored, local[i]) : local[i];
        if (!merged[i])
            return diagnostics_add(
                found, (source_place){0},
                arena_format(&self->pool,
                             "start the worker with %s=VALUE, or with the variable or "
                             "file that gives it",
                             param->name),
                "parameter %s has no value here", param->name);
    }
    *values = merged;
    return true;
}

static bool open_flow(errand *self, diagnostics *found)
{
    const worker_request *const request = self->request;
    const claim *const held = &self->taken.held;
    const job_spec *const job = spec_find_job(request->file, self->taken.job, found);
    param_values params = NULL;
    if (!job || !bind_params(self, job, &params, found))
        return false;
    execution run = {
        .job = job,
        .outermost = job,
        .scope = {.params = params, .instance = held->instance},
        .threads = request->threads,
        .share = 1,
        .executor = &thread_executor,
        .stop = request->stop,
        .listener = request->listener,
        .listening = &self->listening,
        .store = request->store,
        .held = *held,
        .today = calendar_same_day_here(held->created, spec_timezone(job)),
        .folder = work_folder_at(&self->pool, held->workdir, request->store->folder, held->id,
                                 held->token),
    };
    error err;
    if (run.folder.objects && !partition_desk_prepare(self->desk, &self->taken, &err))
        return diagnostics_add(found, (source_place){0}, err.hint, "%s", err.message);
    if (run.folder.objects)
        run.folder.path = self->desk->path;
    self->steps = flow_new(&run, NULL, &self->saved, found);
    return !found->count;
}

static const flow_step *find_step(flow *within, const char *name, diagnostics *found)
{
    for (size_t i = 0; i < within->run.job->step_count; i++) {
        flow_step *const each = &within->steps[i];
        const size_t size = strlen(each->name);
        if (!strcmp(each->name, name))
            return each;
        if (each->spec->nested && !strncmp(each->name, name, size) && name[size] == '/')
            return flow_step_prepare_with_groups(each, found) ? find_step(each->nested, name, found)
                                                              : NULL;
    }
    diagnostics_add(found, (source_place){0}, "give the worker the same job file as the run",
                    "the job has no such step here");
    return NULL;
}

/* It has this process to itself, even if its step is in a group. */
static partition_outcome run_taken(errand *self, error *err)
{
    repository *const store = self->request->store;
    const claim of_instance = {.instance = self->taken.held.instance,
                               .token = self->taken.execution};
    diagnostics found = {.pool = &self->pool};
    const bool loaded = saved_steps_load(&self->saved, store, &of_instance, &self->pool, err);
    const flow_step *const target =
        loaded && open_flow(self, &found)
            ? find_step(self->steps, self->taken.record.progress.name, &found)
            : NULL;
    /* A resume takes the checkpoints along to its own execution. */
    if (target && target->record.checkpoint.size) {
        execution run = target->owner->run;
        run.share = 1;
        run.setbacks = self->setbacks;
        run.stop = self->request->stop;
        const partition_origin origin = {&run, flow_step_index(target), target->record.checkpoint};
        return partition_run(&origin, &self->taken, err);
    }
    error unrecorded;
    repository_leave_partition(store, &self->taken.held, &unrecorded);
    if (!found.count)
        return loaded || err->class == ERROR_TRANSIENT ? PARTITION_LEFT : PARTITION_REFUSED;
    flow_fail_with(&found, err);
    return PARTITION_REFUSED;
}

static void report(const errand *self, partition_outcome outcome, error *err)
{
    const worker_request *const request = self->request;
    const partition_claim *const taken = &self->taken;
    const char *const name = taken->record.progress.name;
    if (outcome == PARTITION_COMPLETED && request->completed)
        request->completed(request->listener.context, taken->job, name, taken->record.number);
    if (outcome != PARTITION_FAILED && outcome != PARTITION_REFUSED)
        return;
    error_wrap(err, "%s/%s%s", taken->job, name,
               outcome == PARTITION_REFUSED ? ": left for other workers" : "");
    if (request->listener.alarm)
        request->listener.alarm(request->listener.context, err);
}

typedef struct {
    const worker_request *request;
    arena pool;
    buffer refused; /* of partition_set */
    size_t faults;
    batchrun_tries setbacks;
    partition_desk desk;
} shift;

/* Returns whether the next may be taken at once. */
static bool do_errand(shift *self, errand *job)
{
    error err = {0};
    job->setbacks = &self->setbacks;
    job->desk = &self->desk;
    const partition_outcome outcome = run_taken(job, &err);
    if (outcome == PARTITION_LEFT && err.class == ERROR_UNDONE)
        backoff_count_failure(&self->setbacks);
    report(job, outcome, &err);
    self->faults += outcome == PARTITION_FAILED || outcome == PARTITION_REFUSED;
    if (outcome == PARTITION_REFUSED) {
        const partition_set set = {job->taken.held.instance,
                                   arena_text(&self->pool, job->taken.record.progress.name),
                                   job->taken.definition};
        buffer_add(&self->refused, &set, sizeof set);
    }
    return outcome != PARTITION_LEFT;
}

static void await_news(const worker_request *request, uint64_t seen, int64_t deadline)
{
    while (!*request->stop && clock_steady() < deadline &&
           !repository_await_partitions(request->store, seen, STOP_CHECK_INTERVAL))
        continue;
}

/* A repository that is away for a while does not end a worker. */
static bool take_one(shift *self, bool *idle, error *err)
{
    const worker_request *const request = self->request;
    const partition_request wanted = {.file = request->file->name,
                                      .instance = request->instance,
                                      .step = request->step,
                                      .passed_over = (const partition_set *)self->refused.data,
                                      .passed_over_count =
                                          self->refused.size / sizeof(partition_set)};
    errand job = {request, .listening = PTHREAD_MUTEX_INITIALIZER};
    const uint64_t seen = repository_partition_news(request->store);
    const bool ok = repository_take_partition(request->store, &wanted, &job.pool, &job.taken, err);
    const bool took = ok && job.taken.held.token;
    *idle = ok && !took && !job.taken.others_busy;
    if (!took)
        partition_desk_empty(&self->desk);
    if (took && !do_errand(self, &job) && !*request->stop)
        clock_sleep(RESPITE);
    if (!took && !(*idle && request->once))
        await_news(request, seen, *idle ? INT64_MAX : clock_steady() + PARTITION_HOLDER_CHECK);
    flow_free(job.steps);
    arena_free(&job.pool);
    return ok || (err->class == ERROR_TRANSIENT && !request->once);
}

bool partition_worker_run(const worker_request *request, size_t *faults, error *err)
{
    shift self = {.request = request,
                  .desk = {request->store->folder,
                           remote_defaults(request->file->registry->sources, request->stop),
                           .path = NULL}};
    bool ok = true;
    for (bool idle = false; ok && !(idle && request->once);)
        ok = *request->stop ? error_stopped(err) : take_one(&self, &idle, err);
    *faults = self.faults;
    partition_desk_free(&self.desk);
    buffer_free(&self.refused);
    arena_free(&self.pool);
    return ok;
}
