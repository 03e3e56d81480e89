/* Jobs for a program that embeds the library. */
#include "base/clock.h"
#include "engine/watcher.h"
#include "library/boundary.h"
#include "library/events.h"
#include "library/launch.h"
#include "library/registry.h"
#include "spec/plugins.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct batchrun_job {
    arena pool;
    batchrun_job_settings given; /* whose texts are not kept */
    batchrun_list settings;
    const char *here, *state;
    const job_spec *job;
    event_relay events;
    atomic_int stop;
};

static const component_registry built_in = {REGISTRY_BUILT_IN};

/* Each mistake gets a line, and the hint is the first one's. */
static bool refuse_with(const diagnostics *found, error *err)
{
    const char *text = diagnostic_text(found->pool, found->first);
    for (const diagnostic *item = found->first->next; item; item = item->next)
        text = arena_format(found->pool, "%s\n%s", text, diagnostic_text(found->pool, item));
    error_set(err, ERROR_USAGE, "%s", text);
    return found->first->hint && error_hint(err, "%s", found->first->hint);
}

static batchrun_list copy_texts(arena *pool, const char *const *texts)
{
    size_t count = 0;
    while (texts && texts[count])
        count++;
    const char **const copies = ARENA_NEW(pool, const char *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = arena_text(pool, texts[i]);
    return (batchrun_list){copies, count};
}

static bool load(batchrun_job *self, diagnostics *found)
{
    const batchrun_job_settings *const given = &self->given;
    const component_registry *const known =
        given->own ? plugins_add_own(&self->pool, &built_in, given->own, found) : &built_in;
    const spec_file *file = NULL;
    if (!known || !spec_load(&self->pool, arena_text(&self->pool, given->file), self->here, known,
                             &file, found))
        return false;
    self->job = spec_find_job(file, given->job, found);
    self->settings = copy_texts(&self->pool, given->parameters);
    self->state = launch_state_path(&self->pool, file, self->here,
                                    given->state ? arena_text(&self->pool, given->state) : NULL);
    param_values params = NULL;
    return self->job &&
           launch_resolve(self->job, self->settings, launch_origin(self->here, self->job),
                          given->fresh, &params, found);
}

batchrun_job *batchrun_job_open(const batchrun_job_settings *settings, batchrun_error *told)
{
    batchrun_job_settings given;
    if (!boundary_adopt(&given, sizeof given, settings, "batchrun_job_settings", told))
        return NULL;
    if (!given.file || !given.job) {
        boundary_refuse(told, "the settings must name a `file` and a `job`");
        return NULL;
    }
    batchrun_job *const self = memory_zeroed(1, sizeof *self);
    self->given = given;
    self->events = (event_relay){given.listen, given.context, .lock = PTHREAD_MUTEX_INITIALIZER};
    error err;
    diagnostics found = {.pool = &self->pool};
    self->here = launch_here(&self->pool, &err);
    if (self->here && clock_check_calendar(&err) &&
        (load(self, &found) || refuse_with(&found, &err)))
        return self;
    boundary_fail(told, &err);
    batchrun_job_close(self);
    return NULL;
}

/* A write to a closed pipe or past the file size limit raises a signal that would end the program.
 * It goes to the thread that wrote, and the job's threads inherit this one's mask. Returns the
 * signals that were not blocked before. */
static sigset_t block_write_faults(void)
{
    static const int faults[] = {SIGPIPE, SIGXFSZ};
    sigset_t before, added;
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    sigemptyset(&added);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (!sigismember(&before, faults[i]))
            sigaddset(&added, faults[i]);
    pthread_sigmask(SIG_BLOCK, &added, NULL);
    return added;
}

static void unblock_write_faults(const sigset_t *added)
{
    while (sigtimedwait(added, NULL, &(struct timespec){0}) > 0 || errno == EINTR)
        continue;
    pthread_sigmask(SIG_UNBLOCK, added, NULL);
}

typedef struct {
    batchrun_job *owner;
    bool failed;
    error first; /* of the failures */
} run_state;

static void conclude(void *context, int64_t number, const error *failure)
{
    run_state *const run = context;
    events_end_job(&run->owner->events, failure);
    if (number)
        run->owner->events.execution = number;
    if (failure && !run->failed)
        run->first = *failure;
    run->failed |= failure != NULL;
}

/* The parameters are resolved each time, because `yesterday` moves on. */
static bool run_now(run_state *run, arena *pool)
{
    batchrun_job *const self = run->owner;
    const param_origin origin = launch_origin(self->here, self->job);
    diagnostics found = {.pool = pool};
    bool attention = false;
    job_request request = {
        .job = self->job,
        .now = origin.now,
        .threads = self->given.threads,
        .fresh = self->given.fresh,
        .force = self->given.force,
        .stop = &self->stop,
        .listener = events_listener(&self->events),
        .attention = &attention,
    };
    if (!launch_resolve(self->job, self->settings, origin, request.fresh, &request.params, &found))
        return refuse_with(&found, &run->first);
    request.store = repository_open_at(self->job->file->registry->server, self->state,
                                       self->job->file->work_folder, REPOSITORY_WRITE, &run->first);
    if (!request.store)
        return false;
    launch_run(pool, request, self->settings, conclude, run);
    repository_close(request.store);
    if (run->failed || !attention)
        return !run->failed;
    error_set(&run->first, ERROR_FATAL, "%s completed, but needs attention", self->job->name);
    return error_hint(&run->first, "its status says why, in the result \"" BATCHRUN_ATTENTION "\"");
}

batchrun_outcome batchrun_job_run(batchrun_job *self, batchrun_error *told)
{
    run_state run = {.owner = self};
    arena pool = {0};
    const sigset_t blocked = block_write_faults();
    const bool completed = run_now(&run, &pool);
    unblock_write_faults(&blocked);
    arena_free(&pool);
    self->stop = 0;
    if (completed)
        return BATCHRUN_OUTCOME_COMPLETED;
    boundary_fail(told, &run.first);
    return boundary_outcome(run.first.class);
}

void batchrun_job_stop(batchrun_job *self)
{
    self->stop = STOP_REQUESTED;
}

char *batchrun_job_status(batchrun_job *self, batchrun_error *told)
{
    error err;
    repository *const store =
        repository_open_at(self->job->file->registry->server, self->state,
                           self->job->file->work_folder, REPOSITORY_READ, &err);
    json_t *const report =
        store ? launch_report(store, self->job, self->events.execution, &err) : NULL;
    if (store)
        repository_close(store);
    if (!report) {
        boundary_fail(told, &err);
        return NULL;
    }
    const size_t size = json_dumpb(report, NULL, 0, JSON_ENCODE_ANY);
    char *const text = memory_zeroed(size + 1, 1);
    json_dumpb(report, text, size, JSON_ENCODE_ANY);
    json_decref(report);
    return text;
}

void batchrun_job_close(batchrun_job *self)
{
    if (self)
        arena_free(&self->pool);
    free(self);
}
