#include "engine/flow.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/results.h"
#include "engine/step_setup.h"
#include "spec/name_table.h"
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

static void take_records(flow *self)
{
    const char *const prefix = self->run.prefix;
    for (size_t i = 0; i < self->saved_count; i++) {
        const step_record *const record = &self->saved[i];
        if (record->status == STATUS_PENDING || strncmp(record->name, prefix, strlen(prefix)) != 0)
            continue;
        const ptrdiff_t index =
            name_table_get(self->run.job->step_names, record->name + strlen(prefix));
        if (index >= 0)
            self->steps[index].record = *record;
    }
}

flow *flow_new(const execution *run, flow_step *outer, step_record *saved, size_t saved_count,
               diagnostics *found)
{
    const job_spec *const job = run->job;
    flow *const self = memory_zeroed(1, sizeof *self);
    *self =
        (flow){.run = *run, .outer = outer, .saved = saved, .saved_count = saved_count, .last = -1};
    self->run.prefix = outer ? arena_format(&self->pool, "%s/", outer->name) : "";
    self->run.scope.flow = self;
    self->run.scope.result = run->store ? result_of : NULL;
    self->steps = ARENA_NEW(&self->pool, flow_step, job->hooks[HOOK_KINDS]);
    for (size_t i = 0; i < job->hooks[HOOK_KINDS]; i++) {
        flow_step *const each = &self->steps[i];
        each->spec = &job->steps[i];
        each->owner = self;
        each->name = arena_format(&self->pool, "%s%s", self->run.prefix, each->spec->name);
        each->record.name = each->name;
        each->came_from = -1;
    }
    take_records(self);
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
    for (size_t i = 0; i < self->run.job->hooks[HOOK_KINDS]; i++)
        flow_step_unprepare(&self->steps[i]);
    arena_free(&self->pool);
    free(self);
}

static size_t index_of(const flow_step *self)
{
    return (size_t)(self - self->owner->steps);
}

unsigned flow_group_width(const flow_step *group)
{
    size_t members = 0;
    for (size_t i = index_of(group) + 1; i < group->spec->end; i = group->owner->steps[i].spec->end)
        members++;
    const size_t asked =
        group->run.threads ? group->run.threads : (size_t)group->body->plan.threads;
    return (unsigned)size_max(1, size_min(members, asked ? asked : WIDEST_GROUP));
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
    self->run.transient = index_of(self) >= self->run.job->step_count;
}

static bool prepare_nested(flow_step *self, diagnostics *found)
{
    const size_t mistakes = found->count;
    execution run = self->run;
    run.job = self->spec->nested;
    run.outer = &self->run;
    spec_nested_params(&self->body->pool, self->spec, &self->body->plan,
                       self->run.store ? self->run.held.created : clock_calendar_now(),
                       &run.scope.params, found);
    if (found->count == mistakes)
        self->nested = flow_new(&run, self, self->owner->saved, self->owner->saved_count, found);
    return found->count == mistakes;
}

bool flow_step_prepare(flow_step *self, diagnostics *found)
{
    if (self->body)
        return true;
    inherit_run(self);
    self->body = memory_zeroed(1, sizeof *self->body);
    if (step_prepare(self->body, &self->run, index_of(self), found) &&
        (!self->spec->nested || prepare_nested(self, found)))
        return true;
    flow_step_unprepare(self);
    return false;
}

bool flow_fail_with(const diagnostics *found, error *err)
{
    error_set(err, ERROR_USAGE, "%s", diagnostic_text(found->pool, found->first));
    return error_hint(err, "%s", found->first->hint ? found->first->hint : "");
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
