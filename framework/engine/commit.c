#include "engine/commit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/exports.h"
#include "engine/leasing.h"
#include "engine/results.h"
#include "engine/transactions.h"
#include "engine/versions.h"
#include "engine/worker.h"

static bool confirm_claim(const void *argument, error *err)
{
    const execution *const run = argument;
    return repository_checkpoint(run->store, &run->held, NULL, 0, err);
}

void commit_fence(execution *run)
{
    run->folder.confirm = run->store->shared ? confirm_claim : NULL;
    run->folder.confirm_argument = run;
}

static bool save_components(step *self, error *err)
{
    committer *const commits = &self->commits;
    commits->states.size = 0;
    for (size_t i = 0; i < self->plan.component_count; i++) {
        stage *const at = &self->lead.stages[i];
        /* A reader is ahead of the writers, so its state came along with the chunk. */
        const bool reads = at->component->kind == BATCHRUN_READER;
        if (!worker_collect(at, at->begun && !reads ? at->component->save : NULL, &commits->state))
            return worker_failure(&self->lead, err);
        pack_bytes(&commits->states, buffer_slice(reads ? &self->reader_state : &commits->state));
    }
    return true;
}

static void copy_snapshot(snapshot *to, const snapshot *from)
{
    buffer packed = to->packed;
    packed.size = 0;
    buffer_add(&packed, from->packed.data, from->packed.size);
    *to = *from;
    to->packed = packed;
}

void commit_start_from(step *self, const checkpoint *saved)
{
    snapshot *const latest = &self->commits.latest;
    *latest = (snapshot){latest->packed, saved->sequence, saved->counters, saved->results, 0};
    latest->packed.size = 0;
    buffer_add(&latest->packed, saved->packed.data, saved->packed.size);
    copy_snapshot(&self->commits.sent, latest);
}

void commit_fall_back(step *self)
{
    if (self->transactional)
        copy_snapshot(&self->commits.latest, &self->commits.sent);
}

static bool take_snapshot(step *self, step_phase phase, error *err)
{
    committer *const commits = &self->commits;
    if (!save_components(self, err)) {
        commit_fall_back(self);
        return false;
    }
    commits->overtaken = false;
    commits->files.size = 0;
    commits->latest.files = ledger_snapshot(&self->files, &commits->files);
    commits->latest.sequence = size_max(commits->latest.sequence, self->resumed.sequence) + 1;
    commits->latest.counters = self->counters;
    commits->latest.results = self->results;
    commits->state.size = 0;
    versions_pack(&self->plan, &commits->state);
    checkpoint_pack(&(checkpoint){.definition = self->plan.definition,
                                  .sequence = commits->latest.sequence,
                                  .phase = phase,
                                  .adds = step_has_trait(self, BATCHRUN_TRAIT_ADDS),
                                  .staged = self->role == ROLE_STAGING,
                                  .position = self->position,
                                  .counters = self->counters,
                                  .results = self->results,
                                  .files = buffer_slice(&commits->files),
                                  .versions = buffer_slice(&commits->state),
                                  .states = buffer_slice(&commits->states)},
                    &commits->latest.packed);
    return true;
}

bool commit_take_snapshot(step *self, error *err)
{
    if (self->provisional || self->catching_up || !self->run->store ||
        ledger_wrote_directly(&self->files)) {
        self->commits.overtaken = true;
        return true;
    }
    return take_snapshot(self, PHASE_RUNNING, err);
}

bool commit_is_due(const step *self)
{
    return clock_steady() >= self->checkpoint_due && !self->commits.busy;
}

static bool transact(step *self, const snapshot *taken)
{
    committer *const commits = &self->commits;
    if (!self->transactional || taken->sequence <= commits->transacted)
        return true;
    commits->transacted = taken->sequence;
    return transactions_commit(self, buffer_slice(&taken->packed), &commits->err);
}

/* The route is part of the record, so it is committed with the outcome. */
static void update_record(step *self, const snapshot *taken)
{
    step_record *const record = &self->record;
    record->name = self->plan.name;
    record->status = self->status;
    record->counters = taken->counters;
    record->details = (step_details){self->bytes_done, self->bytes_total, self->plan.skip.rejects};
    record->checkpoint = buffer_slice(&taken->packed);
    record->results = self->status == STATUS_FAILED ? self->results : taken->results;
    if (self->started) {
        record->used = resources_read(&self->meter);
        record->used.peak_memory = size_max(record->used.peak_memory, self->largest_program);
    }
    const bool decided = self->status == STATUS_COMPLETED || self->status == STATUS_FAILED;
    if (!self->route_stands)
        record->route =
            decided ? routes_choose(&self->run->job->steps[self->index], results_outcome(record))
                    : NULL;
}

/* A partition whose files are lost starts over, but not if it has committed rows. */
static bool send_files(step *self, error *err)
{
    const bool needed = self->record.status == STATUS_COMPLETED || self->transactional;
    return self->role != ROLE_PARTITION || !needed || ledger_send(&self->files, err);
}

static void secure_data(step *self)
{
    committer *const commits = &self->commits;
    commits->broken = commits->broken || !ledger_sync(&self->files, &commits->err) ||
                      !send_files(self, &commits->err) || !transact(self, &commits->sent);
}

static void store_record(step *self)
{
    committer *const commits = &self->commits;
    const execution *const run = self->run;
    commits->broken = commits->broken || (run->store && !run->transient &&
                                          !repository_checkpoint(run->store, &run->held,
                                                                 &self->record, 1, &commits->err));
    commits->any = commits->any || (!commits->broken && commits->sent.packed.size);
    commits->broken = commits->broken ||
                      !ledger_delete_released(&self->files, commits->sent.files, &commits->err);
}

static void *store_sent(void *argument)
{
    step *const self = argument;
    if (!self->transactional)
        secure_data(self);
    store_record(self);
    self->commits.busy = false;
    return NULL;
}

bool commit_await(step *self, error *err)
{
    committer *const commits = &self->commits;
    if (commits->has_thread)
        pthread_join(commits->thread, NULL);
    commits->has_thread = false;
    if (commits->broken)
        *err = commits->err;
    return !commits->broken;
}

/* Once the commit under way has ended, makes the latest snapshot the one to commit. */
static bool send_latest(step *self, error *err)
{
    committer *const commits = &self->commits;
    if (commits->overtaken)
        commit_fall_back(self);
    const bool sound = commit_await(self, err);
    if (sound)
        copy_snapshot(&commits->sent, &commits->latest);
    update_record(self, &commits->sent);
    return sound;
}

bool commit_now(step *self, error *err)
{
    send_latest(self, err); /* a failure stays, and is told below */
    secure_data(self);
    store_record(self);
    self->checkpoint_due = clock_steady() + self->plan.checkpoint_interval;
    return commit_await(self, err) && leasing_after_checkpoint(self, err);
}

bool commit_soon(step *self, error *err)
{
    committer *const commits = &self->commits;
    if (!self->plan.checkpoint_interval || !self->run->store ||
        self->acknowledgement == BATCHRUN_AT_CHECKPOINT)
        return commit_now(self, err);
    if (!send_latest(self, err))
        return false;
    self->checkpoint_due = clock_steady() + self->plan.checkpoint_interval;
    if (self->transactional)
        secure_data(self);
    if (!commit_await(self, err))
        return false;
    commits->busy = true;
    commits->has_thread = pthread_create(&commits->thread, NULL, store_sent, self) == 0;
    if (!commits->has_thread)
        store_sent(self);
    return true;
}

bool commit_publication(step *self, error *err)
{
    if (!ledger_publish(&self->files, err) ||
        !leasing_acknowledge(self, &self->commits.latest, err))
        return false;
    self->status = STATUS_COMPLETED;
    return commit_now(self, err);
}

bool commit_finish(step *self, error *err)
{
    const bool direct = ledger_wrote_directly(&self->files);
    return commit_await(self, err) && exports_record(self, err) &&
           ledger_prepare_publication(&self->files, err) &&
           take_snapshot(self, direct ? PHASE_FINISHED_DIRECTLY : PHASE_FINISHED, err) &&
           (!(ledger_has(&self->files, FILE_STAGED) || self->acknowledgement == BATCHRUN_AT_END) ||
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
