#include "engine/substitute.h"

#include "engine/spool.h"
#include "engine/worker.h"

void substitute_find_branches(step *self)
{
    self->first_branch = self->plan.component_count;
    self->branches = 0;
    self->transactional = false;
    for (size_t i = 0, branch = 0; i < self->plan.component_count; i++) {
        if (self->plan.components[i].starts_branch) {
            self->first_branch = self->branches++ ? self->first_branch : i;
            branch = i;
        }
        self->members[i].branch = branch;
        self->transactional |= step_component(self, i)->commit != NULL;
    }
}

lineup substitute_current(const step *self)
{
    return (lineup){self->plan.components, self->members, self->plan.component_count,
                    self->provisional};
}

void substitute_all(step *self, lineup with)
{
    const batchrun_host *const host = self->lead.stages[0].context.host;
    worker_stop(&self->lead);
    self->plan.components = with.components;
    self->plan.component_count = with.count;
    self->members = with.members;
    substitute_find_branches(self);
    self->provisional = with.provisional && self->transactional;
    worker_prepare(&self->lead, self, host, 0);
}

/* The arrays are new, since a component may point into the old ones. */
void *substitute_some(step *self, size_t first, size_t end, const batchrun_component *with,
                      unsigned flags)
{
    const size_t most = self->plan.component_count;
    lineup made = {ARENA_NEW(&self->pool, component_plan, most),
                   ARENA_NEW(&self->pool, member, most), 0, self->provisional};
    for (size_t i = 0; i < most; i++) {
        if (i < first || i >= end || (i == first && with)) {
            made.components[made.count] = self->plan.components[i];
            made.members[made.count++] = self->members[i];
        } else if (with) {
            made.members[first].traits |= self->members[i].traits;
        }
    }
    if (with) {
        batchrun_component *const own = ARENA_NEW(&self->pool, batchrun_component, 1);
        *own = *with;
        own->flags |= flags;
        made.components[first] = (component_plan){
            own, arena_array(&self->pool, 1, with->state_size), true, made.components[first].place,
            .starts_branch = with->kind == BATCHRUN_WRITER};
    }
    substitute_all(self, made);
    return with ? made.components[first].state : NULL;
}

void substitute_spool_for_writers(step *self)
{
    const unsigned spans = step_component(self, self->first_branch)->flags & BATCHRUN_TAKES_SPANS;
    substitute_some(self, self->first_branch, self->plan.component_count, &spool_writer,
                    self->branches == 1 ? spans : 0);
    self->members[self->first_branch].traits = 0;
}

batchrun_component *substitute_own_reader(step *self)
{
    batchrun_component *const own = ARENA_NEW(&self->pool, batchrun_component, 1);
    *own = *step_component(self, 0);
    self->plan.components[0].descriptor = self->lead.stages[0].component = own;
    return own;
}
