#include "engine/resume.h"

#include "engine/commit.h"
#include "engine/partition.h"
#include "engine/progress.h"
#include "engine/review.h"
#include "engine/step_setup.h"
#include "engine/sweep.h"
#include "engine/transactions.h"

#include <inttypes.h>

#define UNDO_OR_FORCE                                                                              \
    "undo that change and run the same command; or undo that work yourself, and start over with "  \
    "--fresh --force"

/* A step that had committed its intent to publish only goes forward. */
static bool roll_forward(const trail *past, error *err)
{
    for (size_t i = 0; i < past->count; i++) {
        step *const self = review_work_at(past, i);
        const char *damaged = NULL;
        if (!self || flow_step_route(past->steps[i]) || self->resumed.phase == PHASE_RUNNING ||
            self->catching_up || self == past->lost)
            continue;
        if (!ledger_recover_publication(&self->files, &damaged, err) ||
            (!damaged && !(commit_publication(self, err) && transactions_forget(self, err))))
            return flow_step_blame(past->steps[i], err);
        past->steps[i]->record = self->record;
    }
    return true;
}

/* A step that has begun on another's work files may have used them up. */
static size_t widen_to_owners(const trail *past, size_t first)
{
    for (size_t i = past->count; i-- > first;) {
        const step *const taker = review_work_at(past, i);
        for (size_t j = 0; taker && taker->plan.takes_from >= 0 && j < first; j++)
            if (past->steps[j]->taker == past->steps[i])
                first = j;
    }
    return first;
}

static uint64_t rows_committed(const step *self)
{
    return self->resumed.staged && self->status != STATUS_COMPLETED ? 0 : self->counters.written;
}

static uint64_t rows_added(const step *self)
{
    return self && step_has_trait(self, BATCHRUN_TRAIT_ADDS) ? rows_committed(self) : 0;
}

static bool refuse_to_add_again(const char *name, uint64_t rows, const char *change, error *err)
{
    if (rows)
        error_set(err, ERROR_USAGE,
                  "cannot resume, since %s, and the %" PRIu64
                  " rows that \"%s\" has committed would be added again",
                  change, rows, name);
    else
        error_set(err, ERROR_USAGE,
                  "cannot resume, since %s, and \"%s\" would be run a second time", change, name);
    return error_hint(err, UNDO_OR_FORCE);
}

static bool check_repeatable(const trail *past, size_t place, const char *change, error *err)
{
    const step *const self = review_work_at(past, place);
    const char *replaced = NULL;
    if (!self || self->plan.always)
        return true;
    const bool has_acted = step_is_tasklet(self) && self->status == STATUS_COMPLETED &&
                           step_has_trait(self, BATCHRUN_TRAIT_ADDS);
    if (has_acted || rows_added(self))
        return refuse_to_add_again(self->plan.name, rows_added(self), change, err);
    if (!review_replaced_input(past, place, &replaced, err))
        return false;
    if (!replaced)
        return true;
    error_set(err, ERROR_USAGE, "cannot resume, since %s, and %s now holds this job's result",
              change, replaced);
    return error_hint(err, "undo that change, or put the input back and add --fresh");
}

/* Marks the step at `first` and all that came after it. */
static bool mark_for_redoing(const trail *past, size_t first, const char *change, error *err)
{
    for (size_t i = first; i < past->count; i++) {
        if (flow_steps_are_concurrent(past->steps[first], past->steps[i]))
            continue;
        if (!check_repeatable(past, i, change, err))
            return false;
        past->steps[i]->redone = true;
    }
    return true;
}

static bool review_all(trail *past, error *err)
{
    review_survey(past);
    for (size_t i = 0; i < past->count; i++) {
        const flow_step *const met = past->steps[i];
        const step *const self = review_work_at(past, i);
        const char *change = NULL;
        const bool failure_stands = met->record.route && met->record.status == STATUS_FAILED;
        if (!self || self->started || met->redone || failure_stands)
            continue;
        if (!review_step(past, i, &change, err))
            return flow_step_blame(met, err);
        if (!change)
            continue;
        const size_t first = widen_to_owners(past, i);
        if (!mark_for_redoing(past, first, change, err))
            return flow_step_blame(met, err);
        progress_notice(&met->run, met->name,
                        "%s/%s: %s, so the work is redone from the start of \"%s\"",
                        met->run.outermost->name, met->name, change, past->steps[first]->name);
    }
    return true;
}

/* Of a record whose step is not on the trail, as when it has been renamed. */
static uint64_t rows_recorded(const step_record *record)
{
    arena pool = {0};
    checkpoint saved;
    const bool adds = checkpoint_unpack(&pool, record->checkpoint, &saved) && saved.adds;
    arena_free(&pool);
    return adds ? record->counters.written : 0;
}

static bool check_strangers(const flow *outermost, const trail *past, error *err)
{
    for (size_t i = 0; i < outermost->saved->count; i++) {
        const step_record *const record = &outermost->saved->items[i];
        if (trail_find(past, record->name) || !record->checkpoint.size)
            continue;
        if (rows_recorded(record))
            return refuse_to_add_again(record->name, rows_recorded(record),
                                       "the job's steps have changed", err) ||
                   error_wrap(err, "%s", outermost->run.job->name);
        progress_notice(&outermost->run, record->name,
                        "%s/%s: the job's steps have changed, so its work is forgotten",
                        outermost->run.job->name, record->name);
    }
    return true;
}

/* Returns how many would be added again. With `tell`, gives a notice for each step that has any. */
static uint64_t count_rows_that_stay(const flow *outermost, const trail *past, bool tell)
{
    uint64_t total = 0;
    for (size_t i = 0; i < past->count + outermost->saved->count; i++) {
        const step_record *const record =
            i < past->count ? &past->steps[i]->record : &outermost->saved->items[i - past->count];
        const step *const self = i < past->count ? review_work_at(past, i) : NULL;
        const bool stranger = i >= past->count && !trail_find(past, record->name);
        const uint64_t rows = stranger ? rows_recorded(record) : rows_added(self);
        const bool upserted =
            self && self->transactional && !step_has_trait(self, BATCHRUN_TRAIT_REPLACES);
        const uint64_t staying = upserted ? rows_committed(self) : rows;
        total += rows;
        if (tell && staying)
            progress_notice(&outermost->run, record->name,
                            "%s/%s: %" PRIu64 " committed rows stay%s", outermost->run.job->name,
                            record->name, staying,
                            rows ? ", and a new run of this input adds them again" : "");
    }
    return total;
}

static bool mark_all(const flow *outermost, const trail *past, resume_mode mode, error *err)
{
    const uint64_t rows = count_rows_that_stay(outermost, past, false);
    if (rows && mode != RESUME_FORCED) {
        error_set(err, ERROR_USAGE,
                  "%s: %" PRIu64 " committed rows stay, and --fresh would add them again",
                  outermost->run.job->name, rows);
        return error_hint(err,
                          "leave out --fresh to resume; or remove those rows, and add --force");
    }
    count_rows_that_stay(outermost, past, true);
    for (size_t i = 0; i < past->count; i++)
        past->steps[i]->redone = true;
    return true;
}

static bool is_redone(const trail *past, const step_record *record)
{
    const flow_step *const met = trail_find(past, record->name);
    return !met || met->redone;
}

static void forget_in(flow *self, const trail *past)
{
    for (size_t i = 0; i < self->run.job->step_count; i++) {
        flow_step *const each = &self->steps[i];
        if (each->record.status != STATUS_PENDING && is_redone(past, &each->record))
            each->record = (step_record){.name = each->name};
        if (each->nested)
            forget_in(each->nested, past);
    }
}

/* Databases first: a position that outlived the repository's record would be taken up again. */
static bool forget_marked(flow *outermost, const trail *past, error *err)
{
    for (size_t i = 0; i < past->count; i++) {
        step *const self = past->steps[i]->redone ? past->steps[i]->body : NULL;
        if (!self || !self->plan.component_count)
            continue;
        if (!transactions_forget(self, err))
            return flow_step_blame(past->steps[i], err);
        step_forget(self);
    }
    step_record *const dropped = ARENA_NEW(&outermost->pool, step_record, outermost->saved->count);
    size_t count = 0;
    for (size_t i = 0; i < outermost->saved->count; i++)
        if (is_redone(past, &outermost->saved->items[i]))
            dropped[count++] = outermost->saved->items[i] =
                (step_record){.name = outermost->saved->items[i].name};
    forget_in(outermost, past);
    return !count ||
           repository_checkpoint(outermost->run.store, &outermost->run.held, dropped, count, err);
}

/* The last checkpoint still names what a file was called before it moved. */
static void keep_inherited(buffer *names, step *self, const batchrun_file *file)
{
    if (!file->inherited)
        return;
    const char *const both[] = {file->inherited,
                                compressor_entry_for(&self->pool, file->inherited)};
    buffer_add(names, (const void *)both, sizeof both);
}

static bool remove_strays(const flow *outermost, const trail *past, error *err)
{
    buffer names = {0};
    execution run = outermost->run;
    for (size_t i = 0; i < past->count; i++) {
        step *const self = review_work_at(past, i);
        if (self && self->role == ROLE_COORDINATOR && self->status != STATUS_COMPLETED)
            run.folder.spared = PARTITION_FILE_PREFIX; /* workers may be writing them */
        if (self && !self->catching_up)
            input_keep(&self->in);
        for (size_t j = 0; self && j < self->files.count; j++) {
            keep_inherited(&names, self, self->files.files[j]);
            const char *const tail = compressor_entry(self->files.files[j]);
            buffer_add(&names, (const void *)&tail, *tail ? sizeof tail : 0);
            if (self->files.files[j]->role != FILE_WORK || !review_files_were_taken(past, i))
                buffer_add(&names, (const void *)&self->files.files[j]->entry, sizeof(char *));
        }
    }
    const batchrun_list kept = {(const char *const *)names.data, names.size / sizeof(char *)};
    const bool ok = sweep_work(&run, kept, err);
    buffer_free(&names);
    return ok;
}

/* A step that was bound with the results of one that is redone must be bound again. Those inside a
 * job come before it on the trail, so none is used after it has been freed. */
static void unbind_redone(const trail *past)
{
    for (size_t i = 0; i < past->count; i++) {
        flow_step *const met = past->steps[i];
        if (met->redone && met->body && met->body->plan.uses_results && !met->spec->is_group &&
            !flow_step_has_work(met))
            flow_step_unprepare(met);
    }
}

bool resume_flow(flow *outermost, resume_mode mode, error *err)
{
    trail past = {0};
    const bool keeps = mode == RESUME_WHERE_LEFT;
    const bool ok = trail_follow(&past, outermost, keeps, err) &&
                    (keeps ? roll_forward(&past, err) && check_strangers(outermost, &past, err) &&
                                 review_all(&past, err)
                           : mark_all(outermost, &past, mode, err)) &&
                    forget_marked(outermost, &past, err) && remove_strays(outermost, &past, err);
    if (ok)
        unbind_redone(&past);
    trail_free(&past);
    return ok;
}

bool resume_give_up(flow *outermost, error *err)
{
    trail past = {0};
    bool ok = trail_follow(&past, outermost, false, err);
    count_rows_that_stay(outermost, &past, true);
    for (size_t i = 0; ok && i < past.count; i++)
        ok = !review_work_at(&past, i) || transactions_forget(review_work_at(&past, i), err);
    trail_free(&past);
    return ok;
}
