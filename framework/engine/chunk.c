#include "engine/chunk.h"

#include "engine/commit.h"
#include "engine/progress.h"
#include "engine/rejects.h"
#include "engine/retry.h"
#include "engine/spool.h"
#include "engine/worker.h"

/* If one cannot settle, its transaction holds who knows what, and must not be committed. */
static bool settle(worker *self, bool kept)
{
    const error cause = self->err;
    bool ok = true;
    for (size_t i = self->step->plan.component_count; i-- > 0;) {
        stage *const at = &self->stages[i];
        if (!at->part->ahead && at->component->settle)
            ok = worker_outcome(at, at->component->settle(&at->context, kept)) && ok;
    }
    if (!kept)
        self->err = cause;
    return ok;
}

static bool parse_and_drain(worker *self)
{
    self->counters = (step_counters){0};
    self->bad_records.size = 0;
    arena_reset(&self->scratch);
    self->scratch_size = 0;
    stage *const reader = &self->stages[0];
    bool ok = worker_outcome(reader, reader->component->parse(&reader->context, self->chunk));
    for (size_t i = 1; ok && i < self->step->first_branch; i++)
        ok = worker_call(&self->stages[i], self->stages[i].component->drain);
    return ok;
}

/* An unordered writer cannot give back what it has been given, and would count it twice. */
static bool can_repeat(const worker *self)
{
    return self->err.class == ERROR_TRANSIENT &&
           !(step_is_unordered(self->step) && self->counters.written);
}

/* A component that saves a state, and has no settle, may have changed that state for this chunk. */
static bool keeps_traces(const step *owner)
{
    for (size_t i = 1; i < owner->plan.component_count; i++)
        if (step_component(owner, i)->save && !step_component(owner, i)->settle)
            return true;
    return false;
}

static bool prepare_repeat(worker *self)
{
    if (!can_repeat(self))
        return false;
    if (!keeps_traces(self->step))
        return settle(self, false);
    self->err.class = ERROR_UNDONE;
    return false;
}

bool chunk_process(worker *self)
{
    self->chunk = step_splits_input(self->step) ? &self->part.chunk : NULL;
    self->counted_to = NULL;
    for (tries count = {0}; !parse_and_drain(self);)
        if (!prepare_repeat(self) || !retry_again(self, &count))
            return false;
    return true;
}

static bool write_with(stage *at)
{
    worker *const self = at->owner;
    const size_t bad_before = self->bad_records.size;
    for (tries count = {0}; !worker_call(at, at->component->write);) {
        if (!retry_again(self, &count))
            return false;
        self->bad_records.size = bad_before;
    }
    return true;
}

static bool write_all(worker *self)
{
    if (!rejects_within_limit(self))
        return false;
    self->step->began_writing = true;
    for (size_t i = 0; i < self->step->plan.component_count; i++) {
        stage *const at = &self->stages[i];
        if (!at->part->ahead && at->component->write &&
            !(write_with(at) && rejects_within_limit(self)))
            return false;
    }
    return rejects_write(self) && (!self->step->spool || spool_write_chunk(self));
}

bool chunk_write(worker *self)
{
    step *const owner = self->step;
    const bool written = write_all(self);
    const bool settled = settle(self, written);
    if (!settled)
        commit_fall_back(owner);
    if (written && settled)
        step_counters_add(owner->catching_up ? &owner->behind.counters : &owner->counters,
                          &self->counters);
    if (written && settled && !owner->catching_up && owner->role != ROLE_STAGING)
        progress_chunk(self);
    return written && settled;
}

void chunk_end_catching_up(step *self)
{
    self->catching_up = false;
    for (size_t i = 0; i < self->plan.component_count; i++)
        self->members[i].ahead = false;
}
