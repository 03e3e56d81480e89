/* A holder that has been replaced may still be running, so nothing that it can touch is used again:
 * each token has work files of its own, and earlier ones are read only up to their checkpoint. */
#include "engine/partition_run.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/url.h"
#include "engine/commit.h"
#include "engine/flow.h"
#include "engine/partition.h"
#include "engine/partition_plan.h"
#include "engine/progress.h"
#include "engine/results.h"
#include "engine/step_run.h"
#include "engine/step_setup.h"
#include "engine/substitute.h"
#include "engine/transactions.h"

#include <inttypes.h>

typedef struct {
    const partition_origin *origin;
    const partition_claim *taken;
    partition_part part;
    atomic_int stop;
    supervisor children;
    execution run;
    step body;
    ledger lent; /* the step's work files */
} partition;

static bool prepare(partition *self, error *err)
{
    step *const body = &self->body;
    arena pool = {0};
    diagnostics found = {.pool = &pool};
    const bool prepared =
        step_prepare(body, &self->run, self->origin->index, &found) || flow_fail_with(&found, err);
    arena_free(&pool);
    if (!prepared)
        return false;
    if (body->role == ROLE_PARTITION && body->plan.definition == self->taken->definition &&
        partition_part_unpack(&body->pool, self->taken->record.plan, &self->part))
        return true;
    error_set(err, ERROR_USAGE, "its definition here differs from that of the run that planned it");
    return error_hint(err, "give the worker the same job file in the same folder, with the same "
                           "plugins and environment");
}

/* The repository has no credentials, so they come from the step's own paths. */
static batchrun_list as_own_paths(step *body, batchrun_list files)
{
    const batchrun_list own = body->in.settings.request.paths;
    const char **const paths = ARENA_NEW(&body->pool, const char *, files.count);
    for (size_t i = 0; i < files.count; i++) {
        paths[i] = files.items[i];
        for (size_t j = 0; j < own.count && url_is(paths[i]); j++)
            if (!j || !strcmp(url_shown(&body->pool, own.items[j]), files.items[i]))
                paths[i] = url_restored(&body->pool, files.items[i], own.items[j]);
        if (!url_is(paths[i]) || remote_takes_patterns(&body->in.settings.remote, paths[i]))
            paths[i] = path_escape(&body->pool, paths[i], PATH_SPECIAL);
    }
    return (batchrun_list){paths, files.count};
}

static void narrow_to_part(partition *self)
{
    step *const body = &self->body;
    const size_t number = (size_t)self->taken->record.number;
    const uint64_t key = digest_number(self->part.nonce, number);
    for (size_t i = 0; i < body->plan.component_count; i++) {
        batchrun_run *const run = &body->members[i].run;
        run->id = arena_format(&body->pool, "%s_%016" PRIx64, run->id, key);
        run->partition = number;
        run->partitions = self->part.count;
    }
    if (self->part.files.count)
        body->in.settings.request.paths = as_own_paths(body, self->part.files);
    else if (body->reads_bytes && number + 1 < self->part.count)
        body->in.settings.end = &self->part.end;
    if (!step_is_tasklet(body) && number + 1 < self->part.count)
        substitute_own_reader(body)->finish = NULL;

    checkpoint planned;
    checkpoint_unpack(&body->pool, self->origin->checkpoint, &planned);
    ledger_restore(&self->lent, &(unpacker){.rest = planned.files});
    body->files.settings.step_key = key;
    body->files.settings.prefix = PARTITION_FILE_PREFIX;
    body->files.settings.first_own_id = self->lent.next_id;
}

static bool seek(step *body, bool *same, error *err)
{
    input_verdict verdict = INPUT_SAME;
    if (body->reads_bytes && !input_seek(&body->in, &body->resumed.position, false, &verdict, err))
        return false;
    *same = verdict == INPUT_SAME;
    return verdict != INPUT_MISSING;
}

static bool restore(partition *self, bool *stands, error *err)
{
    step *const body = &self->body;
    checkpoint saved;
    bool lost = false;
    const char *damaged = NULL;
    checkpoint_unpack(&body->pool, self->taken->record.progress.checkpoint, &saved);
    step_restore(body, &saved);
    if (!transactions_recall(body, &lost, err) ||
        !ledger_recover(&body->files, FILE_WORK, &damaged, err))
        return false;
    *stands = body->resumed.sequence && !lost && !damaged;
    if (*stands && !seek(body, stands, err))
        return false;
    if (*stands || !body->transactional || !body->counters.written)
        return true;
    error_set(err, ERROR_FATAL,
              "a partition's input, files or database have changed, and the %" PRIu64
              " rows that it has committed would be added again",
              body->counters.written);
    return error_hint(err,
                      "undo that change, or undo that work and start over with --fresh --force");
}

static bool borrow_files(partition *self, error *err)
{
    const char *damaged = NULL;
    ledger_take_over(&self->body.files, &self->lent);
    if (self->run.folder.objects && !ledger_recover(&self->body.files, FILE_WORK, &damaged, err))
        return false;
    if (!damaged)
        return true;
    error_set(err, ERROR_FATAL, "the work file %s in %s is missing or has changed",
              path_name(damaged), self->run.folder.objects);
    return error_hint(err, "run the same command with --fresh");
}

static bool start_from_plan(partition *self, error *err)
{
    step *const body = &self->body;
    if (body->resumed.sequence && !transactions_forget(body, err))
        return false;
    buffer states = {0};
    pack_bytes(&states, self->part.reader_state);
    step_forget(body);
    step_restore(body, &(checkpoint){.position = self->part.start,
                                     .states = {arena_copy(&body->pool, states.data, states.size),
                                                states.size}});
    buffer_free(&states);
    bool same = false;
    return borrow_files(self, err) && seek(body, &same, err) && (same || input_fail_changed(err));
}

/* A database may have committed the last snapshot, though the repository has not. */
static bool run_body(partition *self, error *err)
{
    step *const body = &self->body;
    bool stands = false;
    narrow_to_part(self);
    if (!restore(self, &stands, err) || (!stands && !start_from_plan(self, err)))
        return false;
    if (body->resumed.phase != PHASE_RUNNING)
        return commit_publication(body, err) && transactions_forget(body, err);
    body->spool = ledger_create_spool(&body->files, err);
    return body->spool && step_run(body, err);
}

/* A failure that the step could not commit is recorded with the checkpoint that it started from. */
static partition_outcome conclude_failure(partition *self, const error *cause)
{
    step *const body = &self->body;
    const bool committed = body->started && !body->commits.broken;
    if (error_interrupts(cause) || (!committed && cause->class == ERROR_TRANSIENT &&
                                    body->commits.broken && !body->transactional))
        return PARTITION_LEFT;
    if (committed)
        return body->status == STATUS_COMPLETED ? PARTITION_COMPLETED : PARTITION_FAILED;
    step_record record = self->taken->record.progress;
    record.status = STATUS_FAILED;
    record.results = results_with_failure(&self->run, &body->pool, (step_results){0}, cause);
    error unrecorded;
    return repository_checkpoint(self->run.store, &self->run.held, &record, 1, &unrecorded)
               ? PARTITION_FAILED
               : PARTITION_LEFT;
}

static partition_outcome run_watched(partition *self, error *err)
{
    watcher watching;
    watch passed_on = {.halt = &self->stop, .outer = self->origin->run->stop};
    if (!watcher_start(&watching, self->run.store, &self->run.held, &self->stop, err))
        return conclude_failure(self, err);
    watcher_add(&watching, &passed_on);
    const bool completed = run_body(self, err);
    watcher_remove(&watching, &passed_on);
    watcher_end(&watching);
    return completed ? PARTITION_COMPLETED : conclude_failure(self, err);
}

partition_outcome partition_run(const partition_origin *origin, const partition_claim *taken,
                                error *err)
{
    const job_listener *const outer = &origin->run->listener;
    partition self = {origin, taken, .children = supervisor_for(taken->held.lock),
                      .run = *origin->run};
    self.run.in_partition = true;
    self.run.held = taken->held;
    self.run.folder.token = taken->held.token;
    commit_fence(&self.run);
    self.run.stop = &self.stop;
    self.run.children = &self.children;
    self.run.listener = (job_listener){
        outer->context, .notice = outer->notice, .chunk_written = outer->chunk_written,
        .record_skipped = outer->record_skipped, .retrying = outer->retrying};
    self.lent = ledger_for((ledger_settings){.folder = &self.run.folder});
    const partition_outcome outcome =
        prepare(&self, err) ? run_watched(&self, err) : PARTITION_REFUSED;
    if (outcome != PARTITION_COMPLETED)
        progress_hide_secrets(&self.run, err);
    step_free(&self.body);
    ledger_clear(&self.lent);
    supervisor_end(&self.children);
    error unrecorded; /* then it looks as if its holder had died, which is as good */
    repository_leave_partition(self.run.store, &taken->held, &unrecorded);
    return outcome;
}
