#include "engine/step_staging.h"

#include "engine/spool.h"

/* A writer that replaces a table stages its rows by itself. */
bool step_staging_is_needed(const step *self)
{
    if (step_is_tasklet(self) ||
        (!self->plan.expects && !step_has_trait(self, BATCHRUN_TRAIT_CHECKS_AT_END)))
        return false;
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (step_component(self, i)->commit && !(self->members[i].traits & BATCHRUN_TRAIT_REPLACES))
            return true;
    return false;
}

/* A step goes on as it began, even if `expect` has been added or removed since. Partitions have
 * spools anyway, and a reader that lends its records keeps them until the end. */
bool step_staging_applies(const step *self)
{
    if (self->resumed.sequence)
        return self->resumed.staged;
    return self->provisional && self->role == ROLE_WHOLE && !self->acknowledgement;
}

bool step_staging_begin(step *self, error *err)
{
    self->role = ROLE_STAGING;
    substitute_spool_for_writers(self);
    self->spool = ledger_create_spool(&self->files, err);
    return self->spool;
}

void step_staging_begin_load(step *self, lineup whole)
{
    substitute_all(self, whole);
    substitute_some(self, 0, self->first_branch, &spool_reader, 0);
    self->role = ROLE_LOADING;
    self->provisional = true;
    self->spool = NULL;
    self->resumed.states = (batchrun_slice){0};
    self->reader_state.size = 0;
    /* No snapshot of the staging is for the writers to commit. */
    self->commits.transacted = self->commits.latest.sequence;
    self->records_staged = self->counters.read;
    self->counters = (step_counters){0};
}

void step_staging_end(step *self, lineup whole)
{
    substitute_all(self, whole);
    self->role = ROLE_WHOLE;
}
