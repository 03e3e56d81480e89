#include "engine/step_setup.h"

#include "base/digest.h"
#include "base/memory.h"
#include "engine/chunk.h"
#include "engine/commit.h"
#include "engine/condition.h"
#include "engine/host.h"
#include "engine/leasing.h"
#include "engine/partition.h"
#include "engine/step_memory.h"
#include "engine/step_staging.h"
#include "engine/substitute.h"
#include "engine/worker.h"
#include <inttypes.h>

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
    for (size_t i = 0, branches = 0; i < count; i++) {
        branches += self->plan.components[i].starts_branch;
        self->members[i] = (member){.run = common};
        /* A writer keeps its id when processors come and go. */
        const bool writes = step_component(self, i)->kind == BATCHRUN_WRITER;
        self->members[i].run.id = arena_format(
            &self->pool, "%s_%016" PRIx64 "_%s%zu", run->held.id ? run->held.id : "check",
            digest_text(0, self->plan.name), writes ? "w" : "", writes ? branches : i);
    }
    substitute_find_branches(self);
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
    /* A date may come again. exports.c then guards a file, but nothing would guard a table. */
    const bool differs = plan->per_instance || (plan->per_day && is_file);
    if (step_has_trait(self, BATCHRUN_TRAIT_INCREMENTAL) && !differs &&
        (self->members[index].traits & BATCHRUN_TRAIT_REPLACES) && (is_file || !path))
        return diagnostics_add(found, plan->place,
                               is_file ? "put ${instance} in its path, or add to a table"
                                       : "add to the table, or put ${instance} in its name",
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
    if (!check_components(self, found) || !step_memory_plan_uploads(self, found) ||
        !check_writers(self, found))
        return false;
    self->incremental = step_has_trait(self, BATCHRUN_TRAIT_INCREMENTAL);
    self->provisional = step_staging_is_needed(self);
    step_memory_plan_buffers(self);
    return leasing_plan(self, found) && partition_arrange(self, found) &&
           step_memory_share(self, found);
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
    chunk_end_catching_up(self);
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
