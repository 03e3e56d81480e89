#include "engine/commit.h"

#include "base/clock.h"
#include "engine/worker.h"

static bool save_components(step *self, error *err)
{
    committer *const commits = &self->commits;
    commits->states.size = 0;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        /* A reader that fetches is ahead of the writer, so its state came along with the chunk. */
        const bool fetches = step_component(self, i)->fetch;
        if (!fetches && !worker_save(&self->lead.stages[i], &commits->state))
            return worker_failure(&self->lead, err);
        pack_bytes(&commits->states, buffer_slice(fetches ? &self->reader_state : &commits->state));
    }
    return true;
}

static bool take_snapshot(step *self, step_phase phase, error *err)
{
    committer *const commits = &self->commits;
    if (!save_components(self, err))
        return false;
    commits->files.size = 0;
    commits->latest.files = ledger_snapshot(&self->files, &commits->files);
    commits->latest.counters = self->counters;
    checkpoint_pack(&(checkpoint){.definition = self->plan.definition,
                                  .phase = phase,
                                  .position = self->position,
                                  .acknowledged = commits->acknowledged,
                                  .files = buffer_slice(&commits->files),
                                  .states = buffer_slice(&commits->states)},
                    &commits->latest.packed);
    return true;
}

bool commit_take_snapshot(step *self, error *err)
{
    return ledger_wrote_directly(&self->files) || take_snapshot(self, PHASE_RUNNING, err);
}

bool commit_is_due(const step *self)
{
    return clock_steady() >= self->checkpoint_due && !self->commits.busy;
}

/* It has a worker of its own, because the lead may be in use on another thread. */
static bool acknowledge(step *self, uint64_t records, error *err)
{
    if (!self->lead.stages[0].begun || !step_component(self, 0)->acknowledge)
        return true;
    worker caller = {.step = self};
    stage reader = self->lead.stages[0];
    reader.owner = &caller;
    for (uint64_t next = self->commits.acknowledged; next < records;) {
        if (!worker_outcome(&reader, reader.component->acknowledge(&reader.context, next)))
            return worker_failure(&caller, err);
        self->commits.acknowledged = ++next;
    }
    return true;
}

static bool store(step *self, const snapshot *taken, run_status status)
{
    committer *const commits = &self->commits;
    const step_record record = {.name = self->plan.name,
                                .status = status,
                                .counters = taken->counters,
                                .checkpoint = buffer_slice(&taken->packed)};
    commits->broken =
        commits->broken || !ledger_sync(&self->files, &commits->err) ||
        !repository_checkpoint(self->run->store, &self->run->held, &record, 1, &commits->err);
    commits->any = commits->any || (!commits->broken && taken->packed.size);
    commits->broken = commits->broken ||
                      !ledger_delete_released(&self->files, taken->files, &commits->err) ||
                      (!ledger_has(&self->files, FILE_STAGED) &&
                       !acknowledge(self, taken->counters.read, &commits->err));
    return !commits->broken;
}

static void *store_sent(void *argument)
{
    step *const self = argument;
    store(self, &self->commits.sent, STATUS_STARTED);
    self->commits.busy = false;
    return NULL;
}

static bool await_background(committer *commits, error *err)
{
    if (commits->has_thread)
        pthread_join(commits->thread, NULL);
    commits->has_thread = false;
    if (commits->broken)
        *err = commits->err;
    return !commits->broken;
}

bool commit_now(step *self, error *err)
{
    if (await_background(&self->commits, err))
        store(self, &self->commits.latest, self->status);
    self->checkpoint_due = clock_steady() + self->plan.checkpoint_interval;
    return await_background(&self->commits, err);
}

bool commit_soon(step *self, error *err)
{
    committer *const commits = &self->commits;
    if (!self->plan.checkpoint_interval)
        return commit_now(self, err);
    if (!await_background(commits, err))
        return false;
    buffer copy = commits->sent.packed;
    copy.size = 0;
    buffer_add(&copy, commits->latest.packed.data, commits->latest.packed.size);
    commits->sent = (snapshot){copy, commits->latest.counters, commits->latest.files};
    self->checkpoint_due = clock_steady() + self->plan.checkpoint_interval;
    commits->busy = true;
    commits->has_thread = pthread_create(&commits->thread, NULL, store_sent, self) == 0;
    if (!commits->has_thread)
        store_sent(self);
    return true;
}

bool commit_publication(step *self, error *err)
{
    if (!ledger_publish(&self->files, err) || !acknowledge(self, self->counters.read, err))
        return false;
    self->status = STATUS_COMPLETED;
    return commit_now(self, err);
}

bool commit_finish(step *self, error *err)
{
    const bool direct = ledger_wrote_directly(&self->files);
    return await_background(&self->commits, err) && ledger_prepare_publication(&self->files, err) &&
           take_snapshot(self, direct ? PHASE_FINISHED_DIRECTLY : PHASE_FINISHED, err) &&
           (!(ledger_has(&self->files, FILE_STAGED) || step_component(self, 0)->acknowledge) ||
            commit_now(self, err)) &&
           commit_publication(self, err);
}

void commit_free(step *self)
{
    committer *const commits = &self->commits;
    buffer_free(&commits->latest.packed);
    buffer_free(&commits->sent.packed);
    buffer_free(&commits->files);
    buffer_free(&commits->states);
    buffer_free(&commits->state);
    *commits = (committer){0};
}
