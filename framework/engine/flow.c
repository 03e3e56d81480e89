#include "engine/flow.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/progress.h"
#include "engine/results.h"
#include "engine/step_setup.h"
#include "spec/node.h"
#include "spec/scalar.h"

#include <stdlib.h>

#define WIDEST_GROUP 64

static const char *result_of(const void *owner, arena *pool, size_t index, const char *key)
{
    const flow_step *const source = &((const flow *)owner)->steps[index];
    const step_record *const record = &source->record;
    const char *const names[] = {"read", "filtered", "skipped", "written"};
    const uint64_t counts[] = {record->counters.read, record->counters.filtered,
                               record->counters.skipped, record->counters.written};
    if (record->status != STATUS_COMPLETED && record->status != STATUS_FAILED)
        return NULL;
    const char *const value = results_get(record->results, key);
    for (size_t i = 0; !value && i < COUNT_OF(names); i++)
        if (!strcmp(key, names[i]))
            return scalar_spell_int(pool, (int64_t)counts[i]);
    return value || strcmp(key, "status") != 0 ? value : run_status_name(record->status);
}

bool saved_steps_load(saved_steps *saved, repository *store, const claim *held, arena *pool,
                      error *err)
{
    if (!repository_load_steps(store, held, pool, &saved->items, &saved->count, err))
        return false;
    for (size_t i = 0; i < saved->count; i++)
        name_table_set(pool, &saved->places, saved->items[i].name, i);
    return true;
}

static step_record record_of(const saved_steps *saved, const char *name)
{
    const ptrdiff_t place = saved ? name_table_get(&saved->places, name) : -1;
    return place < 0 ? (step_record){.name = name} : saved->items[place];
}

flow *flow_new(const execution *run, flow_step *outer, const saved_steps *saved, diagnostics *found)
{
    const job_spec *const job = run->job;
    flow *const self = memory_zeroed(1, sizeof *self);
    *self = (flow){.run = *run, .outer = outer, .saved = saved, .last = -1};
    self->run.prefix = outer ? arena_format(&self->pool, "%s/", outer->name) : "";
    self->run.scope.flow = self;
    self->run.scope.result = run->store ? result_of : NULL;
    self->steps = ARENA_NEW(&self->pool, flow_step, job->hooks[HOOK_KINDS]);
    for (size_t i = 0; i < job->hooks[HOOK_KINDS]; i++) {
        flow_step *const each = &self->steps[i];
        each->spec = &job->steps[i];
        each->owner = self;
        each->name = arena_format(&self->pool, "%s%s", self->run.prefix, each->spec->name);
        each->record = record_of(i < job->step_count ? saved : NULL, each->name);
        each->came_from = -1;
    }
    /* The outermost job's memory and work folder hold for all. */
    job_settings settings;
    if (!spec_bind_job(&self->pool, job, &self->run.scope, outer ? &settings : &self->run.settings,
                       found))
        self->run.settings.memory = INT64_MAX;
    return self;
}

void flow_step_unprepare(flow_step *self)
{
    flow_free(self->nested);
    if (self->body)
        step_free(self->body);
    free(self->body);
    self->body = NULL;
    self->nested = NULL;
}

void flow_free(flow *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->run.job->hooks[HOOK_KINDS]; i++) {
        flow_step_unprepare(&self->steps[i]);
        arena_free(&self->steps[i].pool);
    }
    arena_free(&self->pool);
    free(self);
}

size_t flow_step_index(const flow_step *self)
{
    return (size_t)(self - self->owner->steps);
}

bool flow_step_is_hook(const flow_step *self)
{
    return flow_step_index(self) >= self->owner->run.job->step_count;
}

bool flow_step_blame(const flow_step *self, error *err)
{
    progress_hide_secrets(&self->owner->run, err);
    error_in_step(err, self->name);
    return error_wrap(err, "%s/%s", self->owner->run.outermost->name, self->name);
}

unsigned flow_group_width(const flow_step *group)
{
    const size_t members = node_item_count(node_get(group->spec->node, "parallel"));
    const size_t asked = group->run.threads ?: (size_t)group->body->plan.threads;
    return (unsigned)size_max(1, size_min(members, asked ?: WIDEST_GROUP));
}

static void inherit_run(flow_step *self)
{
    const flow_step *const group =
        self->spec->parent < 0 ? NULL : &self->owner->steps[self->spec->parent];
    self->run = group ? group->run : self->owner->run;
    if (group)
        self->run.share *= flow_group_width(group);
    if (self->spec->is_timed)
        self->run.stop = &self->halt;
    self->run.transient = flow_step_is_hook(self);
}

static bool prepare_nested(flow_step *self, diagnostics *found)
{
    const size_t mistakes = found->count;
    execution run = self->run;
    run.job = self->spec->nested;
    run.outer = &self->run;
    spec_nested_params(&self->body->pool, self->spec, &self->body->plan,
                       self->run.store ? self->run.today : clock_calendar_now(), &run.scope.params,
                       found);
    if (found->count != mistakes)
        return false;
    run.scope.patterns =
        spec_nested_patterns(&self->body->pool, self->run.job, flow_step_index(self),
                             &self->run.scope, run.scope.params);
    self->nested = flow_new(&run, self, self->owner->saved, found);
    return found->count == mistakes;
}

bool flow_step_prepare(flow_step *self, diagnostics *found)
{
    if (self->body)
        return true;
    inherit_run(self);
    self->body = memory_zeroed(1, sizeof *self->body);
    if (step_prepare(self->body, &self->run, flow_step_index(self), found) &&
        (!self->spec->nested || prepare_nested(self, found)))
        return true;
    flow_step_unprepare(self);
    return false;
}

bool flow_step_prepare_with_groups(flow_step *self, diagnostics *found)
{
    const ptrdiff_t parent = self->spec->parent;
    return (parent < 0 || flow_step_prepare_with_groups(&self->owner->steps[parent], found)) &&
           flow_step_prepare(self, found);
}

bool flow_fail_with(const diagnostics *found, error *err)
{
    error_set(err, ERROR_USAGE, "%s", diagnostic_text(found->pool, found->first));
    return error_hint(err, "%s", found->first->hint ?: "");
}

bool flow_step_ready(flow_step *self, error *err)
{
    arena pool = {0};
    diagnostics found = {.pool = &pool};
    const bool ok = flow_step_prepare(self, &found) || flow_fail_with(&found, err);
    arena_free(&pool);
    return ok;
}

bool flow_step_was_passed_over(const flow_step *self)
{
    return results_outcome(&self->record).passed_over;
}

const char *flow_step_route(const flow_step *self)
{
    if (self->record.route || self->record.status != STATUS_COMPLETED)
        return self->record.route;
    return routes_choose(self->spec, results_outcome(&self->record));
}

static bool has_saved_work_inside(const flow_step *self)
{
    const saved_steps *const saved = self->owner->saved;
    const size_t size = strlen(self->name);
    for (size_t i = 0; saved && i < saved->count; i++) {
        const step_record *const record = &saved->items[i];
        if (record->checkpoint.size && !strncmp(record->name, self->name, size) &&
            record->name[size] == '/')
            return true;
    }
    return false;
}

bool flow_step_has_work(const flow_step *self)
{
    for (const flow_step *each = self; each < self->owner->steps + self->spec->end; each++)
        if (each->record.checkpoint.size || (each->spec->nested && has_saved_work_inside(each)))
            return true;
    return false;
}

bool flow_enter(flow_step *next, error *err)
{
    flow *const self = next->owner;
    const ptrdiff_t index = (ptrdiff_t)flow_step_index(next);
    if (self->last >= 0 && (next->came_from >= 0 || index == 0)) {
        error_set(err, ERROR_USAGE, "the steps have changed their order since this instance began");
        error_hint(err, "undo that change, or use `batchrun abandon`");
        return flow_step_blame(next, err);
    }
    next->came_from = self->last;
    self->last = index;
    return true;
}

void flow_forget_path(flow *self)
{
    while (self->last >= 0) {
        flow_step *const left = &self->steps[self->last];
        self->last = left->came_from;
        left->came_from = -1;
    }
}

const flow_step *flow_cause_of_failure(const flow *self)
{
    const flow_step *fallback = &self->steps[self->last];
    for (ptrdiff_t i = self->last; i >= 0; i = self->steps[i].came_from) {
        if (!self->steps[i].spec->doomed)
            return &self->steps[i];
        if (self->steps[i].record.status == STATUS_FAILED)
            fallback = &self->steps[i];
    }
    return fallback;
}

static const flow_step *container_of(const flow_step *self)
{
    return self->spec->parent >= 0 ? &self->owner->steps[self->spec->parent] : self->owner->outer;
}

static bool is_within(const flow_step *inner, const flow_step *outer)
{
    while (inner && inner != outer)
        inner = container_of(inner);
    return inner;
}

bool flow_steps_are_concurrent(const flow_step *a, const flow_step *b)
{
    const flow_step *common = a;
    while (common && !is_within(b, common))
        common = container_of(common);
    return common && common != a && common != b && common->spec->is_group;
}

bool flow_each_body(const flow *self, bool (*visit)(step *, void *), void *argument)
{
    for (size_t i = 0; i < self->run.job->step_count; i++) {
        const flow_step *const each = &self->steps[i];
        if (each->nested
                ? !flow_each_body(each->nested, visit, argument)
                : each->body && each->body->plan.component_count && !visit(each->body, argument))
            return false;
    }
    return true;
}
