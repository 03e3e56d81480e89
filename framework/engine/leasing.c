#include "engine/leasing.h"

#include "engine/rejects.h"
#include "engine/step_setup.h"
#include "engine/worker.h"

/* Beside a transaction, even an output that is written directly puts off every commit. */
static bool publishes_at_end(const step *self, size_t index)
{
    const char *const path = step_path_option(&self->plan.components[index]);
    return (step_component(self, index)->flags & BATCHRUN_UNORDERED) ||
           ((self->members[index].traits & BATCHRUN_TRAIT_REPLACES) &&
            (self->transactional || !path || step_path_is_file(path)));
}

static batchrun_acknowledgement choose_moment(const step *self)
{
    for (size_t i = self->first_branch; i < self->plan.component_count; i++)
        if (self->provisional || publishes_at_end(self, i))
            return BATCHRUN_AT_END;
    return self->branches == 1 && (step_last_component(self)->flags & BATCHRUN_IMMEDIATE)
               ? BATCHRUN_AT_SETTLE
               : BATCHRUN_AT_CHECKPOINT;
}

static bool check_plan(const step *self, diagnostics *found)
{
    const component_plan *const reader = &self->plan.components[0];
    const char *const type = reader->descriptor->type;
    if (!reader->descriptor->refuse)
        return diagnostics_add(found, reader->place, "its author must add that function",
                               "the %s reader has acknowledge, but no refuse", type);
    size_t transactions = 0;
    for (size_t i = 0; i < self->plan.component_count; i++)
        transactions += step_component(self, i)->commit != NULL;
    if (self->acknowledgement == BATCHRUN_AT_END && step_has_trait(self, BATCHRUN_TRAIT_ENDLESS))
        return diagnostics_add(found, reader->place,
                               "leave out `follow`; or write to a handler, a command, a queue or "
                               "standard output, or add to a table without `expect`",
                               "with `follow` this step never ends, so its output would never be "
                               "published");
    if (transactions > 1)
        return diagnostics_add(
            found, reader->place, "write to one, and copy from it in a later step",
            "after the %s reader, only one writer may be a database or a queue", type);
    return !self->plan.skip.rejects ||
           diagnostics_add(found, reader->place, "leave it out; dead items keep their last error",
                           "the %s reader takes bad records back, so skip.rejects would stay empty",
                           type);
}

bool leasing_plan(step *self, diagnostics *found)
{
    if (!step_component(self, 0)->acknowledge || self->run->stand_in)
        return true;
    self->acknowledgement = choose_moment(self);
    self->provisional = self->acknowledgement == BATCHRUN_AT_END;
    if (self->acknowledgement == BATCHRUN_AT_SETTLE)
        self->plan.chunk = 1;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        self->members[i].run.acknowledgement = self->acknowledgement;
        /* Doing the step again gives other records, so nothing is added twice. */
        self->members[i].traits &= ~(unsigned)BATCHRUN_TRAIT_ADDS;
    }
    return check_plan(self, found);
}

void leasing_refuse_bad_records(worker *self)
{
    stage *const reader = &self->stages[0];
    const bad_record *const records = (const bad_record *)self->bad_records.data;
    for (size_t i = 0; i < self->bad_records.size / sizeof *records; i++) {
        const bad_record *const record = &records[i];
        /* What the reader itself cannot read will be no better next time. */
        reader->component->refuse(&reader->context, record->origin.text ? &record->origin : NULL,
                                  rejects_explain(self, record),
                                  record->for_good || record->stage == 0);
    }
}

static bool acknowledge(step *self, batchrun_slice saved, error *err)
{
    stage *const reader = &self->lead.stages[0];
    return worker_outcome(reader, reader->component->acknowledge(&reader->context, saved)) ||
           worker_failure(&self->lead, err);
}

bool leasing_acknowledge(step *self, const snapshot *durable, error *err)
{
    if (!self->acknowledgement)
        return true;
    arena pool = {0};
    checkpoint saved;
    checkpoint_unpack(&pool, buffer_slice(&durable->packed), &saved);
    const bool ok = acknowledge(self, unpack_bytes(&(unpacker){.rest = saved.states}), err);
    arena_free(&pool);
    return ok;
}

/* Without a transaction, what has been written is delivered, even where no snapshot says so. */
bool leasing_after_checkpoint(step *self, error *err)
{
    if (self->acknowledgement != BATCHRUN_AT_CHECKPOINT || !self->lead.stages[0].begun)
        return true;
    return self->transactional ? leasing_acknowledge(self, &self->commits.sent, err)
                               : acknowledge(self, buffer_slice(&self->reader_state), err);
}
