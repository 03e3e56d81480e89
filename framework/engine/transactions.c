#include "engine/transactions.h"

#include "engine/commit.h"
#include "engine/retry.h"
#include "engine/step_setup.h"
#include "engine/worker.h"

static bool call_patiently(stage *at, bool (*function)(batchrun_context *), buffer *given,
                           error *err)
{
    for (tries count = {0}; !worker_collect(at, function, given);)
        if (!retry_again(at->owner, &count))
            return worker_failure(at->owner, err);
    return true;
}

bool transactions_commit(step *self, batchrun_slice snapshot_bytes, error *err)
{
    const size_t count = self->plan.component_count;
    for (size_t i = 0; i < count; i++) {
        stage *const at = &self->lead.stages[i];
        if (!at->begun || !at->component->prepare)
            continue;
        for (tries made = {0};
             !worker_outcome(at, at->component->prepare(&at->context, snapshot_bytes));)
            if (!retry_again(&self->lead, &made))
                return worker_failure(&self->lead, err);
    }
    /* The writers hold their locks now, so a successor that comes later finds this commit. */
    if (!work_folder_confirm(&self->run->folder, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        stage *const at = &self->lead.stages[i];
        if (at->begun && !call_patiently(at, at->component->commit, &self->commits.state, err))
            return false;
    }
    return true;
}

static bool recall_each(step *self, checkpoint *found, error *err)
{
    buffer *const given = &self->commits.state;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        if (!call_patiently(at, at->component->recall, given, err))
            return false;
        checkpoint_unpack(&self->pool, buffer_slice(given), &found[i]);
    }
    return true;
}

static void plan_catching_up(step *self, const checkpoint *found, const checkpoint *lowest)
{
    self->catching_up = true;
    self->behind = *lowest;
    commit_start_from(self, lowest);
    for (size_t i = self->first_branch; i < self->plan.component_count; i++) {
        const batchrun_component *const component = step_component(self, i);
        if (component->kind == BATCHRUN_WRITER)
            self->members[i].ahead = self->members[self->members[i].branch].ahead =
                !component->recall || found[i].sequence != lowest->sequence;
    }
}

/* A coordinator, and a step that stages, have checkpoints from before they open them. */
static bool has_reached_writers(const step *self)
{
    return !self->resumed.staged && (self->role != ROLE_COORDINATOR || self->resumed.counters.read);
}

bool transactions_recall(step *self, bool *lost, error *err)
{
    if (!self->transactional)
        return true;
    checkpoint *const found = ARENA_NEW(&self->pool, checkpoint, self->plan.component_count);
    if (!recall_each(self, found, err))
        return false;
    const checkpoint *lowest = NULL;
    const checkpoint *highest = NULL;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        if (step_component(self, i)->recall && (!lowest || found[i].sequence < lowest->sequence))
            lowest = &found[i];
        if (!highest || found[i].sequence > highest->sequence)
            highest = &found[i];
    }
    if (!lowest)
        return true;
    /* With another definition it may be another database, and that is the change to report. */
    *lost = lowest->sequence < self->resumed.sequence && has_reached_writers(self) &&
            self->resumed.definition == self->plan.definition;
    if (highest->sequence > self->resumed.sequence)
        step_restore(self, highest);
    if (!*lost && lowest->sequence < highest->sequence && lowest->phase == PHASE_RUNNING)
        plan_catching_up(self, found, lowest);
    return true;
}

bool transactions_forget(step *self, error *err)
{
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        if (!call_patiently(at, at->component->forget, &self->commits.state, err))
            return false;
    }
    return true;
}
