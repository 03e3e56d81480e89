#include "engine/resume.h"

#include "engine/commit.h"
#include "engine/progress.h"
#include "engine/step_setup.h"
#include "engine/transactions.h"
#include "io/paths.h"
#include <inttypes.h>

typedef struct {
    const execution *run;
    step *steps;
    size_t count;
    size_t reached; /* how many steps have a record */
    arena pool;
    const step *lost; /* one whose database has less than the repository says, or NULL */
} review;

static bool is_completed(const step *self)
{
    return self->status == STATUS_COMPLETED;
}

static bool has_work(const step *self)
{
    return self->commits.any;
}

/* A checkpoint that cannot be read is left with no definition, so it matches none. */
static void restore(step *self, const step_record *record)
{
    checkpoint saved;
    checkpoint_unpack(&self->pool, record->checkpoint, &saved);
    step_restore(self, &saved);
    self->status = record->status;
    self->commits.any = record->checkpoint.size;
    if (self->commits.any)
        self->counters = record->counters;
}

static bool restore_all(review *all, step_record **records, size_t *count, error *err)
{
    if (!repository_load_steps(all->run->store, &all->run->held, &all->pool, records, count, err))
        return false;
    for (size_t i = 0; i < all->count; i++) {
        for (size_t j = 0; j < *count; j++) {
            if (strcmp((*records)[j].name, all->steps[i].plan.name) != 0)
                continue;
            restore(&all->steps[i], &(*records)[j]);
            all->reached = i + 1;
        }
    }
    return true;
}

/* A database may have committed more than the repository knows of. */
static bool recall_transactions(review *all, error *err)
{
    for (size_t i = 0; i < all->count; i++) {
        step *const self = &all->steps[i];
        bool lost = false;
        if (!(is_completed(self) ? transactions_forget(self, err)
                                 : transactions_recall(self, &lost, err)))
            return error_wrap(err, "%s/%s", all->run->job->name, self->plan.name);
        if (lost)
            all->lost = self;
        if (has_work(self) && i >= all->reached)
            all->reached = i + 1;
        if (!is_completed(self))
            break;
    }
    return true;
}

/* A step that had committed its intent to publish only goes forward. */
static bool roll_forward(review *all, error *err)
{
    for (size_t i = 0; i < all->reached; i++) {
        step *const self = &all->steps[i];
        const char *damaged = NULL;
        if (is_completed(self) || self->resumed.phase == PHASE_RUNNING || self->catching_up ||
            self == all->lost)
            continue;
        if (!ledger_recover_publication(&self->files, &damaged, err) ||
            (!damaged && !(commit_publication(self, err) && transactions_forget(self, err))))
            return false;
    }
    return true;
}

static bool work_files_were_taken(const review *all, const step *self)
{
    for (size_t i = self->index + 1; i < all->reached; i++)
        if (all->steps[i].plan.takes_from == (ptrdiff_t)self->index && has_work(&all->steps[i]))
            return true;
    return false;
}

/* Whether a tasklet has had the chance to move this completed step's files, as into an archive. */
static bool may_have_been_moved(const review *all, const step *self)
{
    for (size_t i = self->index + 1; i < all->count && is_completed(&all->steps[i - 1]); i++)
        if (step_is_tasklet(&all->steps[i]) && all->steps[i].plan.takes_from < 0)
            return true;
    return false;
}

/* Whether `path` holds what a completed step, from the one of index `first` on, published there. */
static bool holds_own_output(const review *all, size_t first, const char *path, bool *own,
                             error *err)
{
    *own = false;
    for (size_t i = first; i < all->reached && is_completed(&all->steps[i]); i++) {
        const ledger *const files = &all->steps[i].files;
        for (size_t j = 0; j < files->count && !*own; j++)
            if (files->files[j]->role == FILE_STAGED &&
                paths_same_file(files->files[j]->target, path) &&
                !tracked_file_compare(files->files[j], path, true, all->run->stop, own, err))
                return false;
    }
    return true;
}

/* Sets `*replaced` to an input of the step that the instance itself has replaced, or to NULL. */
static bool find_replaced_input(const review *all, step *self, const char **replaced, error *err)
{
    error unlisted; /* it is reported when the step needs its input */
    *replaced = NULL;
    if (!self->reads_bytes || !is_completed(self) || !input_list(&self->in, &unlisted))
        return true;
    for (size_t i = 0; !*replaced && i < self->in.files.count; i++) {
        bool own = false;
        if (!holds_own_output(all, self->index, self->in.files.items[i], &own, err))
            return false;
        *replaced = own ? self->in.files.items[i] : NULL;
    }
    return true;
}

static bool review_input(review *all, step *self, const char **change, error *err)
{
    const char *replaced = NULL;
    input_verdict verdict = INPUT_SAME;
    if (!find_replaced_input(all, self, &replaced, err) ||
        (self->reads_bytes && !replaced &&
         !input_seek(&self->in, &self->resumed.position, is_completed(self), &verdict, err)))
        return false;
    if (verdict == INPUT_SAME && self->catching_up) {
        input_rewind(&self->in);
        if (self->reads_bytes && self->behind.sequence &&
            !input_seek(&self->in, &self->behind.position, false, &verdict, err))
            return false;
    }
    const bool fewer =
        verdict == INPUT_MISSING || self->in.files.count < self->resumed.position.files;
    if (verdict == INPUT_SAME || (fewer && may_have_been_moved(all, self)))
        return true;
    /* It may come back, as a network share does, so the work is kept and the run fails. */
    if (verdict == INPUT_MISSING)
        return false;
    *change = "its input has changed";
    return true;
}

static bool find_changed_output(const review *all, const step *self, const char **changed,
                                error *err)
{
    for (size_t i = 0; !*changed && i < self->files.count; i++) {
        const batchrun_file *const file = self->files.files[i];
        bool own = true;
        if (file->role == FILE_STAGED &&
            !holds_own_output(all, self->index, file->target, &own, err))
            return false;
        *changed = own ? NULL : file->target;
    }
    return true;
}

static bool review_files(review *all, step *self, const char **change, error *err)
{
    const char *damaged = NULL;
    if (!work_files_were_taken(all, self) &&
        !ledger_recover(&self->files, FILE_WORK, &damaged, err))
        return false;
    bool ok = true;
    if (!damaged && is_completed(self))
        ok = may_have_been_moved(all, self) || find_changed_output(all, self, &damaged, err);
    else if (!damaged && self->resumed.phase != PHASE_RUNNING)
        ok = ledger_recover_publication(&self->files, &damaged, err);
    else if (!damaged)
        ok = ledger_recover(&self->files, FILE_STAGED, &damaged, err);
    if (damaged)
        *change = arena_format(&all->pool, "%s is not as it was left", damaged);
    return ok;
}

/* Sets `*change` to why the step's work no longer stands, or leaves it NULL. */
static bool review_step(review *all, step *self, const char **change, error *err)
{
    if (!self->resumed.sequence)
        *change = "its checkpoint cannot be read";
    else if (self == all->lost)
        *change = "its database is not as it was left";
    else if (self->resumed.definition != self->plan.definition)
        *change = "its definition has changed";
    else if (self->index && !is_completed(self - 1))
        *change = "a step before it has not run";
    else if (self->resumed.phase == PHASE_FINISHED_DIRECTLY)
        *change = "its output is not a regular file";
    return *change || (review_files(all, self, change, err) &&
                       (*change || review_input(all, self, change, err)));
}

/* A step that has begun on another's work files may have used them up. */
static size_t widen_to_owners(const review *all, size_t first)
{
    for (size_t i = all->reached; i-- > first;) {
        const ptrdiff_t owner = all->steps[i].plan.takes_from;
        if (owner >= 0 && (size_t)owner < first && has_work(&all->steps[i]))
            first = (size_t)owner;
    }
    return first;
}

/* The rows that a step has added, and that doing it again would add once more. */
static uint64_t rows_added(const step *self)
{
    return has_work(self) && step_has_trait(self, BATCHRUN_TRAIT_ADDS) ? self->counters.written : 0;
}

static bool refuse_to_add_again(const step *self, const char *change, error *err)
{
    if (rows_added(self))
        error_set(err, ERROR_USAGE,
                  "cannot resume, since %s, and the %" PRIu64
                  " rows that \"%s\" has committed would be added again",
                  change, rows_added(self), self->plan.name);
    else
        error_set(err, ERROR_USAGE,
                  "cannot resume, since %s, and \"%s\" would be run a second time", change,
                  self->plan.name);
    return error_hint(err, "undo that change and run the same command; or undo that work yourself, "
                           "and start over with --fresh --force");
}

static bool allow_fresh_start(const review *all, bool force, error *err)
{
    for (size_t i = 0; i < all->reached; i++) {
        const step *const self = &all->steps[i];
        if (!rows_added(self))
            continue;
        error_set(err, ERROR_USAGE,
                  "%s/%s: %" PRIu64 " committed rows stay, and starting over adds them again",
                  all->run->job->name, self->plan.name, rows_added(self));
        if (!force)
            return error_hint(err,
                              "leave out --fresh to resume; or remove those rows, and add --force");
        progress_notice(all->run, "%s", err->message);
    }
    return true;
}

static bool check_repeatable(const review *all, size_t first, const char *change, error *err)
{
    for (size_t i = first; i < all->reached; i++) {
        const step *const self = &all->steps[i];
        const bool has_acted =
            step_is_tasklet(self) && has_work(self) && step_has_trait(self, BATCHRUN_TRAIT_ADDS);
        if (has_acted || rows_added(self))
            return refuse_to_add_again(self, change, err);
        const char *replaced = NULL;
        if (!find_replaced_input(all, &all->steps[i], &replaced, err))
            return false;
        if (replaced) {
            error_set(err, ERROR_USAGE,
                      "cannot resume, since %s, and %s now holds this job's result", change,
                      replaced);
            return error_hint(err, "undo that change, or put the input back and add --fresh");
        }
    }
    return true;
}

/* Sets `*first` to the first step whose work is to be forgotten. */
static bool find_first_to_redo(review *all, size_t *first, error *err)
{
    *first = all->reached;
    for (size_t i = 0; i < all->reached; i++) {
        step *const self = &all->steps[i];
        const char *change = NULL;
        if (has_work(self) && !review_step(all, self, &change, err))
            return error_wrap(err, "%s/%s", all->run->job->name, self->plan.name);
        if (!change)
            continue;
        *first = widen_to_owners(all, i);
        if (!check_repeatable(all, *first, change, err))
            return error_wrap(err, "%s/%s", all->run->job->name, self->plan.name);
        progress_notice(all->run, "%s/%s: %s, so the work is redone from the start of \"%s\"",
                        all->run->job->name, self->plan.name, change, all->steps[*first].plan.name);
        break;
    }
    return true;
}

/* Records of steps that the job no longer has are forgotten too. */
static bool forget_from(review *all, size_t first, step_record *records, size_t count, error *err)
{
    size_t forgotten = 0;
    for (size_t j = 0; j < count; j++) {
        bool stands = false;
        for (size_t i = 0; i < first; i++)
            stands = stands || !strcmp(records[j].name, all->steps[i].plan.name);
        if (!stands)
            records[forgotten++] = (step_record){.name = records[j].name, .status = STATUS_PENDING};
    }
    for (size_t i = first; i < all->reached; i++) {
        if (!transactions_forget(&all->steps[i], err))
            return false;
        step_forget(&all->steps[i]);
    }
    all->reached = first;
    return !forgotten ||
           repository_checkpoint(all->run->store, &all->run->held, records, forgotten, err);
}

static bool remove_strays(const review *all, error *err)
{
    buffer names = {0};
    for (size_t i = 0; i < all->reached; i++) {
        step *const self = &all->steps[i];
        if (!self->catching_up)
            input_keep(&self->in);
        for (size_t j = 0; j < self->files.count; j++)
            if (self->files.files[j]->role != FILE_WORK || !work_files_were_taken(all, self))
                buffer_add(&names, (const void *)&self->files.files[j]->entry, sizeof(char *));
    }
    const batchrun_list kept = {(const char *const *)names.data, names.size / sizeof(char *)};
    const bool ok = work_folder_sweep(&all->run->folder, kept, err);
    buffer_free(&names);
    return ok;
}

bool resume_steps(const execution *run, step *steps, bool fresh, bool force, error *err)
{
    review all = {.run = run, .steps = steps, .count = run->job->step_count};
    step_record *records = NULL;
    size_t count = 0;
    size_t first = 0;
    const bool ok = restore_all(&all, &records, &count, err) && recall_transactions(&all, err) &&
                    (fresh ? allow_fresh_start(&all, force, err)
                           : roll_forward(&all, err) && find_first_to_redo(&all, &first, err)) &&
                    forget_from(&all, first, records, count, err) && remove_strays(&all, err);
    arena_free(&all.pool);
    return ok;
}
