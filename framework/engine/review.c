#include "engine/review.h"

#include "base/url.h"
#include "engine/versions.h"

#include <sys/stat.h>

static step *body_at(const trail *past, size_t place)
{
    step *const body = past->steps[place]->body;
    return body && body->plan.component_count ? body : NULL;
}

step *review_work_at(const trail *past, size_t place)
{
    step *const body = body_at(past, place);
    return body && body->commits.any ? body : NULL;
}

static bool is_completed(const step *self)
{
    return self && self->status == STATUS_COMPLETED;
}

bool review_files_were_taken(const trail *past, size_t place)
{
    const flow_step *const taker = past->steps[place]->taker;
    return taker && taker->body->commits.any;
}

/* Whether a tasklet has had the chance to move this completed step's files, as into an archive. */
static bool may_have_been_moved(const trail *past, size_t place)
{
    return is_completed(body_at(past, place)) && place < past->last_tasklet;
}

typedef struct {
    size_t place;
    batchrun_file *file;
    dev_t device;
    ino_t inode;
} published_file;

void review_survey(trail *past)
{
    for (size_t i = 0; i < past->count; i++) {
        const step *const writer = body_at(past, i);
        if (writer && step_is_tasklet(writer) && writer->plan.takes_from < 0)
            past->last_tasklet = i;
        for (size_t j = 0; is_completed(writer) && j < writer->files.count; j++) {
            batchrun_file *const file = writer->files.files[j];
            struct stat found = {0};
            if (file->role == FILE_STAGED &&
                (url_is(file->target) || stat(file->target, &found) == 0))
                buffer_add(&past->published, &(published_file){i, file, found.st_dev, found.st_ino},
                           sizeof(published_file));
        }
    }
}

/* Whether `path` holds what a completed step, from the one at `first` on, published there. An
 * object in a store is taken to, since reading it back would cost a download. */
static bool holds_own_output(const trail *past, size_t first, const char *path, bool *own,
                             error *err)
{
    const published_file *const outputs = (const published_file *)past->published.data;
    struct stat found;
    *own = false;
    for (size_t i = 0; url_is(path) && i < past->published.size / sizeof *outputs; i++)
        *own |= outputs[i].place >= first && !strcmp(outputs[i].file->target, path);
    if (url_is(path) || stat(path, &found))
        return true;
    for (size_t i = 0; !*own && i < past->published.size / sizeof *outputs; i++) {
        const published_file *const each = &outputs[i];
        if (each->place >= first && each->inode == found.st_ino && each->device == found.st_dev &&
            !tracked_file_compare(each->file, path, true, body_at(past, each->place)->run->stop,
                                  own, err))
            return false;
    }
    return true;
}

bool review_replaced_input(const trail *past, size_t place, const char **replaced, error *err)
{
    step *const self = body_at(past, place);
    error unlisted; /* it is reported when the step needs its input */
    *replaced = NULL;
    if (!is_completed(self) || !self->reads_bytes || !input_list(&self->in, &unlisted))
        return true;
    for (size_t i = 0; !*replaced && i < self->in.files.count; i++) {
        bool own = false;
        if (!holds_own_output(past, place, self->in.files.items[i], &own, err))
            return false;
        *replaced = own ? self->in.files.items[i] : NULL;
    }
    return true;
}

/* Partitions take in no file that has come since they were all complete. */
static bool covers_whole_input(const step *self)
{
    return is_completed(self) || (self->role == ROLE_COORDINATOR &&
                                  ledger_has_spools(&self->files) && !self->resumed.counters.read);
}

static bool seek_input(step *self, input_verdict *verdict, error *err)
{
    if (!input_seek(&self->in, &self->resumed.position, covers_whole_input(self), verdict, err))
        return false;
    if (*verdict != INPUT_SAME || !self->catching_up)
        return true;
    input_rewind(&self->in);
    return !self->behind.sequence ||
           input_seek(&self->in, &self->behind.position, false, verdict, err);
}

static bool review_input(const trail *past, size_t place, const char **change, error *err)
{
    step *const self = body_at(past, place);
    const char *replaced = NULL;
    input_verdict verdict = INPUT_SAME;
    if (!review_replaced_input(past, place, &replaced, err) ||
        (self->reads_bytes && !replaced && !seek_input(self, &verdict, err)))
        return false;
    const bool fewer =
        verdict == INPUT_MISSING || self->in.files.count < self->resumed.position.files;
    if (verdict == INPUT_SAME ||
        ((fewer || self->run->input_archived) && may_have_been_moved(past, place)))
        return true;
    /* It may come back, as a network share does, so the work is kept and the run fails. */
    if (verdict == INPUT_MISSING)
        return false;
    *change = "its input has changed";
    return true;
}

static bool find_changed_output(const trail *past, size_t place, const char **changed, error *err)
{
    const step *const self = body_at(past, place);
    for (size_t i = 0; !*changed && i < self->files.count; i++) {
        batchrun_file *const file = self->files.files[i];
        bool own = true;
        if (file->role == FILE_STAGED && !url_is(file->target) &&
            !(tracked_file_compare(file, file->target, true, self->run->stop, &own, err) &&
              (own || holds_own_output(past, place + 1, file->target, &own, err))))
            return false;
        *changed = own ? NULL : file->target;
    }
    return true;
}

static bool review_files(const trail *past, size_t place, const char **change, error *err)
{
    step *const self = body_at(past, place);
    const char *damaged = NULL;
    /* A completed step needs its spools no more, and a job removes them before it is complete. */
    const bool only_spools = is_completed(self) && !ledger_work_file(&self->files, 0);
    if (!only_spools && !review_files_were_taken(past, place) &&
        !ledger_recover(&self->files, FILE_WORK, &damaged, err))
        return false;
    bool ok = true;
    if (!damaged && is_completed(self))
        ok = may_have_been_moved(past, place) || find_changed_output(past, place, &damaged, err);
    else if (!damaged && self->resumed.phase != PHASE_RUNNING)
        ok = ledger_recover_publication(&self->files, &damaged, err);
    else if (!damaged)
        ok = ledger_recover(&self->files, FILE_STAGED, &damaged, err);
    if (damaged)
        *change = arena_format(&self->pool, "%s is not as it was left", damaged);
    return ok;
}

/* What went to a pipe is gone, and a shell's > has emptied the file. But once another step has done
 * something on the strength of it, it is taken as delivered. */
static bool must_be_written_again(const trail *past, size_t place)
{
    const step *const self = body_at(past, place);
    if (self->resumed.phase != PHASE_FINISHED_DIRECTLY)
        return false;
    for (size_t i = place + 1; i < past->count; i++)
        if (review_work_at(past, i) && step_has_trait(review_work_at(past, i), BATCHRUN_TRAIT_ADDS))
            return false;
    return !(is_completed(self) && step_has_trait(self, BATCHRUN_TRAIT_ADDS));
}

bool review_step(const trail *past, size_t place, const char **change, error *err)
{
    const step *const self = body_at(past, place);
    *change = NULL;
    if (!self->resumed.sequence)
        *change = "its checkpoint cannot be read";
    else if (self->resumed.definition != self->plan.definition)
        *change = versions_change(&body_at(past, place)->pool, &self->plan, self->resumed.versions)
                      ?: "its definition has changed";
    else if (self == past->lost)
        *change = "its database is not as it was left";
    else if (must_be_written_again(past, place))
        *change = "its output is not a regular file";
    return *change || (review_files(past, place, change, err) &&
                       (*change || review_input(past, place, change, err)));
}
