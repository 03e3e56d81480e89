#include "engine/step_setup.h"

#include "base/memory.h"
#include "base/url.h"
#include "engine/commit.h"
#include "engine/condition.h"
#include "engine/host.h"
#include "engine/leasing.h"
#include "engine/partition.h"
#include "engine/step_staging.h"
#include "engine/worker.h"
#include "io/upload.h"
#include "io/write_behind.h"
#include "spec/options.h"
#include <inttypes.h>
#include <stdlib.h>

/* Resident whatever the step is: the program, its libraries, the job file and the repository. */
#define PROCESS_MEMORY (5 * MIB)
#define THREAD_MEMORY (128 * KIB)
/* A range and what is made from it stay in a core's own cache. */
#define RANGE_SIZE (256 * KIB)
#define LONGEST_RECORD (16 * MIB)
/* What every level of zstd but the "ultra" ones is content with. */
#define USUAL_WINDOW (8 * MIB)
#define MOST_THREADS 1024

static const batchrun_schema anything = {.others = BATCHRUN_OTHERS_TYPED};

static batchrun_pairs parameters_of(step *self)
{
    const job_spec *const job = self->run->job;
    const char **const names = ARENA_NEW(&self->pool, const char *, job->param_count);
    for (size_t i = 0; i < job->param_count; i++)
        names[i] = job->params[i].name;
    return (batchrun_pairs){names, self->run->scope.params, job->param_count};
}

static void enlist_members(step *self)
{
    const execution *const run = self->run;
    const size_t count = self->plan.component_count;
    const batchrun_run common = {
        .job = run->outermost->name,
        .step = self->plan.name,
        .folder = run->job->file->folder,
        .parameters = parameters_of(self),
        .instance = run->held.instance,
        .status = run->status_json,
        .functions = run->job->file->registry->functions,
        .state = run->store ? run->store->location : run->state,
        .state_server = run->job->file->registry->server,
        .forced = run->forced,
        .token = run->held.token,
    };
    self->members = ARENA_NEW(&self->pool, member, count);
    self->first_branch = count;
    for (size_t i = 0, branch = 0; i < count; i++) {
        if (self->plan.components[i].starts_branch) {
            self->first_branch = size_min(self->first_branch, i);
            self->branches++;
            branch = i;
        }
        self->members[i] = (member){.run = common, .branch = branch};
        /* A writer keeps its id when processors come and go. */
        const bool writes = step_component(self, i)->kind == BATCHRUN_WRITER;
        self->members[i].run.id = arena_format(
            &self->pool, "%s_%016" PRIx64 "_%s%zu", run->held.id ? run->held.id : "check",
            digest_text(0, self->plan.name), writes ? "w" : "", writes ? self->branches : i);
        self->transactional |= step_component(self, i)->commit != NULL;
    }
}

static bool check_component(stage *at)
{
    if (!at->part->received.delimiter.size || (at->component->flags & BATCHRUN_TAKES_BYTES))
        return worker_call(at, at->component->check);
    error_set(&at->owner->err, ERROR_USAGE, "%s needs text, but these records are bytes",
              at->component->type);
    return error_hint(&at->owner->err, "read them with the `lines` reader");
}

static bool check_reading(step *self, const stage *at)
{
    return !at->component->frame || at->component->fetch || self->reads_bytes ||
           error_set(&self->lead.err, ERROR_USAGE, "%s has frame, but does not call read_input",
                     at->component->type);
}

/* After a component that could not be checked, any field may exist. */
static bool check_components(step *self, diagnostics *found)
{
    bool ok = true;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        const component_plan *const plan = &self->plan.components[i];
        const size_t feeder = (plan->starts_branch ? self->first_branch : i) - 1;
        at->part->received = at->part->emitted = i ? self->members[feeder].emitted : anything;
        const error *const err = &self->lead.err;
        const bool failed = plan->complete && !(check_component(at) && check_reading(self, at));
        if (failed)
            ok = diagnostics_add(found, plan->place, err->hint[0] ? err->hint : NULL, "%s",
                                 err->message);
        if (failed || !plan->complete)
            at->part->emitted = anything;
        self->lead.err.message[0] = '\0';
    }
    return ok;
}

bool step_path_is_file(const char *path)
{
    return path && strcmp(path, "-") != 0 && strcmp(path, "/dev/null") != 0;
}

const char *step_path_option(const component_plan *plan)
{
    const char *path = NULL;
    for (const batchrun_option *option = plan->descriptor->options; option && option->name;
         option++)
        if (option->type == BATCHRUN_PATH && !strcmp(option->name, "path"))
            memcpy((void *)&path, (const char *)plan->state + option->offset, sizeof path);
    return path;
}

static bool path_is_used_earlier(const step *self, size_t index, const char *path)
{
    for (size_t i = self->first_branch; i < index; i++) {
        const char *const other = step_path_option(&self->plan.components[i]);
        if (other && !strcmp(other, path))
            return true;
    }
    return self->plan.skip.rejects && !strcmp(self->plan.skip.rejects, path);
}

static bool check_writer(const step *self, size_t index, diagnostics *found)
{
    const component_plan *const plan = &self->plan.components[index];
    const char *const path = step_path_option(plan);
    const bool is_file = step_path_is_file(path);
    if ((plan->descriptor->flags & BATCHRUN_UNORDERED) && self->branches > 1)
        return diagnostics_add(found, plan->place, "give it a step of its own",
                               "the %s writer cannot be one of several", plan->descriptor->type);
    if (is_file && path_is_used_earlier(self, index, path))
        return diagnostics_add(found, plan->place,
                               "give each writer, and the rejects, its own file",
                               "this step writes %s twice", path);
    if (step_has_trait(self, BATCHRUN_TRAIT_INCREMENTAL) && !plan->per_instance &&
        (self->members[index].traits & BATCHRUN_TRAIT_REPLACES) && (is_file || !path))
        return diagnostics_add(found, plan->place, "put ${instance} in its path, or add to a table",
                               "the reader is incremental, so each export would replace the last");
    return true;
}

static bool check_writers(const step *self, diagnostics *found)
{
    bool ok = true;
    for (size_t i = self->first_branch; i < self->plan.component_count; i++)
        if (step_component(self, i)->kind == BATCHRUN_WRITER)
            ok = check_writer(self, i, found) && ok;
    return ok;
}

static void note_library(step *self, const char *path)
{
    remote_settings closed = self->in.settings.remote;
    closed.connections = 0;
    self->library_need = size_max(self->library_need, remote_memory(&closed, path));
}

static bool plan_upload(step *self, const char *path, source_place place, size_t *need,
                        diagnostics *found)
{
    const remote_settings *const remote = &self->files.settings.remote;
    error err;
    if (!path || !url_is(path))
        return true;
    note_library(self, path);
    *need = size_max(*need, remote_memory(remote, path));
    return upload_check(remote, path, &err) ||
           diagnostics_add(found, place, err.hint, "%s", err.message);
}

/* With what the process needs anyway. */
static size_t memory_of(const step *self)
{
    return PROCESS_MEMORY +
           ((size_t)self->run->settings.memory - PROCESS_MEMORY) / self->run->share;
}

/* Outputs, and the work files of partitions, travel one after another. */
static bool plan_uploads(step *self, diagnostics *found)
{
    const component_plan *const plans = self->plan.components;
    const batchrun_list objects = {&self->run->folder.objects,
                                   self->run->folder.objects && self->plan.partition.count > 1};
    size_t need = remote_source_plan(&self->files.settings.remote, objects, memory_of(self));
    bool ok = plan_upload(self, self->plan.skip.rejects, plans->place, &need, found);
    for (size_t i = step_is_tasklet(self) ? 0 : self->first_branch; i < self->plan.component_count;
         i++)
        ok = plan_upload(self, step_path_option(&plans[i]), plans[i].place, &need, found) && ok;
    self->shared_need += need;
    return ok;
}

static size_t range_size(const step *self)
{
    const char *const wanted = getenv("BATCHRUN_RANGE_SIZE");
    const size_t given = wanted ? size_min(strtoull(wanted, NULL, 10), 1024 * MIB) : 0;
    if (given)
        return given;
    return self->chunk_size ? self->chunk_size : RANGE_SIZE;
}

static void plan_splitting(step *self)
{
    const size_t asked = self->in.settings.request.max_record;
    const size_t fitting = size_min(LONGEST_RECORD, memory_of(self) / 16);
    const batchrun_component *const next = step_component(self, 1);
    const bool cuts = next->cut && self->lead.stages[0].context.spans_wanted;
    self->splitting = (splitter_settings){
        .range_size = range_size(self),
        .longest = cuts    ? next->max_uncut
                   : asked ? asked
                           : fitting,
        .hint = cuts ? "check that this file is text, and that `encoding` is right"
                     : "check the file's format and that its quotes close, or raise max_record",
        .most_records = (size_t)self->plan.chunk,
    };
    /* An ordered writer holds a chunk's output until its turn. */
    const size_t copies = step_is_unordered(self) ? 1 : 1 + self->branches;
    self->shared_need += splitter_shared_memory(&self->splitting) + DECODING_MEMORY;
    self->shared_need += remote_source_plan(&self->in.settings.remote,
                                            self->in.settings.request.paths, memory_of(self));
    for (size_t i = 0; i < self->in.settings.request.paths.count; i++)
        note_library(self, self->in.settings.request.paths.items[i]);
    self->worker_need += copies * splitter_range_memory(&self->splitting);
}

static void plan_compressor(step *self, const char *path)
{
    if (!path || !compression_of_name(path))
        return;
    self->shared_need += COMPRESSOR_MEMORY;
    self->worker_need += COMPRESSOR_THREAD_MEMORY;
}

static void plan_compressors(step *self)
{
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (step_component(self, i)->kind != BATCHRUN_READER)
            plan_compressor(self, step_path_option(&self->plan.components[i]));
    plan_compressor(self, self->plan.skip.rejects);
}

static size_t wanted_workers(const step *self)
{
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (!(step_component(self, i)->flags & BATCHRUN_THREAD_SAFE))
            return 1;
    if (self->plan.threads && !self->run->threads)
        return size_min((size_t)self->plan.threads, MOST_THREADS);
    return size_max(1, (self->run->threads ? self->run->threads : cpu_cores()) / self->run->share);
}

/* A library stays once it is loaded. Counts the step's own, and returns what earlier steps have
 * loaded beyond that. The members of a group are prepared on several threads. */
static size_t count_libraries(const step *self)
{
    atomic_size_t *const count = self->run->libraries;
    size_t loaded = count ? *count : 0;
    while (count && loaded < self->library_need)
        if (atomic_compare_exchange_weak(count, &loaded, self->library_need))
            break;
    return loaded - size_min(loaded, self->library_need);
}

static bool share_memory(step *self, diagnostics *found)
{
    const size_t memory = memory_of(self);
    self->shared_need += count_libraries(self) / self->run->share;
    const size_t fixed = PROCESS_MEMORY + self->shared_need;
    const size_t each = THREAD_MEMORY + self->worker_need;
    if (fixed + each > memory)
        return diagnostics_add(
            found, self->plan.components[0].place,
            arena_format(
                &self->pool, "set memory to %zuMiB or more",
                (PROCESS_MEMORY + (self->shared_need + each) * self->run->share - 1) / MIB + 1),
            "step \"%s\" does not fit in %zuMiB of memory", self->plan.name,
            (size_t)self->run->settings.memory / MIB);
    /* Workers beyond the first leave half of the room to a writer or tasklet that can use it. */
    const size_t fitting = size_max(1, (memory - fixed) / (2 * each));
    self->worker_count = (unsigned)size_min(wanted_workers(self), fitting);
    self->spare_memory = memory - fixed - self->worker_count * each;
    const size_t rings = step_is_unordered(self) ? 0 : self->branches * WRITE_BEHIND_MEMORY;
    self->writes_behind = rings && rings <= self->spare_memory / 2;
    self->spare_memory -= self->writes_behind ? rings : 0;
    self->in.settings.largest_window =
        size_min(self->spare_memory / 2, size_max(USUAL_WINDOW, memory / 8));
    self->files.settings.crew = (compressor_crew){self->run->executor, self->worker_count};
    for (size_t i = 0; i < self->plan.component_count; i++)
        self->lead.stages[i].context.workers = self->worker_count;
    return true;
}

/* Takes out each processor whose `when` does not hold, so that it costs nothing. In a check that
 * may be for want of a value, so it stays, as one of which nothing is known. */
static bool switch_off_processors(step *self, diagnostics *found)
{
    step_plan *const plan = &self->plan;
    size_t kept = 0;
    for (size_t i = 0; i < plan->component_count; i++) {
        component_plan each = plan->components[i];
        bool holds = true;
        error err;
        if (each.when && !condition_holds(self->run->job, self->index, each.when, &self->run->scope,
                                          &holds, &err))
            return diagnostics_add(found, each.place, err.hint, "%s", err.message);
        if (!holds)
            plan->definition = digest_number(digest_text(plan->definition, "off"), i);
        each.complete &= holds;
        if (holds || !self->run->executor)
            plan->components[kept++] = each;
    }
    plan->component_count = kept;
    return true;
}

static void replace_writers(step_plan *plan, const component_plan *stand_in)
{
    size_t first = 0;
    while (!plan->components[first].starts_branch)
        first++;
    plan->components[first] = *stand_in;
    plan->component_count = first + 1;
}

bool step_prepare(step *self, const execution *run, size_t index, diagnostics *found)
{
    const batchrun_list protected = run->store ? run->store->own_files : (batchrun_list){0};
    *self = (step){
        .run = run,
        .index = index,
        .in.settings = {.protected = protected,
                        .spool_folder = run->folder.path,
                        .stop = run->stop},
        .files = ledger_for((ledger_settings){
            &run->folder, digest_text(digest_text(0, run->prefix), run->job->steps[index].name),
            protected, .stop = run->stop}),
        .level = cpu_best_level(),
    };
    if (!spec_bind_step(&self->pool, run->job, index, &run->scope, &self->plan, found) ||
        !switch_off_processors(self, found))
        return false;
    self->plan.name = arena_format(&self->pool, "%s%s", run->prefix, self->plan.name);
    if (!self->plan.component_count)
        return true;
    if (run->stand_in)
        replace_writers(&self->plan, run->stand_in);
    self->in.settings.remote = remote_defaults(run->job->file->registry->sources, run->stop);
    self->in.settings.remote.retry = self->plan.network_retry;
    self->files.settings.remote = self->in.settings.remote;
    enlist_members(self);
    worker_prepare(&self->lead, self, &engine_host, 0);
    if (!check_components(self, found) || !plan_uploads(self, found) || !check_writers(self, found))
        return false;
    self->provisional = step_staging_is_needed(self);
    if (self->reads_bytes)
        plan_splitting(self);
    plan_compressors(self);
    return leasing_plan(self, found) && partition_arrange(self, found) && share_memory(self, found);
}

void step_restore(step *self, const checkpoint *saved)
{
    committer *const commits = &self->commits;
    ledger_clear(&self->files);
    commit_free(self);
    self->resumed = *saved;
    self->counters = saved->counters;
    self->results = saved->results;
    self->position = saved->position;
    if (!saved->sequence)
        return;
    ledger_restore(&self->files, &(unpacker){.rest = saved->files});
    commits->any = true;
    commits->transacted = saved->sequence;
    commit_start_from(self, saved);
}

void step_forget(step *self)
{
    input_rewind(&self->in);
    step_restore(self, &(checkpoint){0});
    self->status = STATUS_PENDING;
    self->catching_up = false;
    for (size_t i = 0; i < self->plan.component_count; i++)
        self->members[i].ahead = false;
}

void step_free(step *self)
{
    input_close(&self->in);
    ledger_clear(&self->files);
    commit_free(self);
    worker_stop(&self->lead);
    buffer_free(&self->reader_state);
    buffer_free(&self->wanted);
    buffer_free(&self->last_rejects);
    arena_free(&self->pool);
}
