/* The mark has moved past the rows of an export, so its files cannot be made again, and no other
 * may replace them. A receipt says which files an instance has published, and from which mark.
 *
 * A job with `once` runs a completed instance's values again only for --fresh. If no export has
 * come since, the new instance takes over the old one's receipt: it starts from the same mark, and
 * may replace the same files. That follows from the receipts alone, so it holds after a kill too.
 */
#include "engine/exports.h"

#include "base/digest.h"
#include "base/url.h"
#include "engine/job.h"
#include "engine/progress.h"
#include "io/output.h"
#include "repository/exports.h"
#include "spec/name_table.h"

#include <inttypes.h>

typedef struct {
    uint64_t identity; /* 0 if the instance cannot be started over */
    const char *start; /* the mark, or "" */
    uint64_t rows;
    batchrun_slice paths; /* packed texts */
} receipt;

static receipt receipt_unpack(batchrun_slice packed)
{
    unpacker in = {.rest = packed};
    receipt found = {.identity = unpack_number(&in)};
    found.start = unpack_text(&in);
    found.rows = unpack_number(&in);
    found.paths = in.rest;
    return found;
}

static uint64_t identity_of(step *self)
{
    const execution *run = self->run;
    while (run->outer)
        run = run->outer;
    if (!run->settings.once || run->outermost->each)
        return 0;
    return digest_text(1, job_identity_text(&self->pool, run->held.params, run->held.param_count));
}

/* What the instance has exported so far, or has taken over. `*is_first` may be NULL. */
static bool load_receipt(step *self, receipt *own, bool *is_first, error *err)
{
    export_state state;
    if (!repository_load_export(self->run->store, &self->run->held, self->plan.name, &self->pool,
                                &state, err))
        return false;
    const uint64_t identity = identity_of(self);
    *own = receipt_unpack(state.previous);
    if (!identity || own->identity != identity)
        *own = (receipt){identity, .start = state.mark ?: ""};
    if (state.own.size) {
        const receipt saved = receipt_unpack(state.own);
        own->rows = saved.rows;
        own->paths = saved.paths;
    }
    if (is_first)
        *is_first = !state.mark && !state.previous.size;
    return true;
}

static bool refuse_rival(step *self, const export_turn *turn, error *err)
{
    const job_spec *const job = self->run->outermost;
    const char *const name =
        arena_format(&self->pool, "%s%s", job->name,
                     job_identity_text(&self->pool, turn->params, turn->param_count));
    error_set(err, ERROR_FATAL,
              "%s (instance %" PRId64 ") is unfinished and has begun to export from the same mark, "
              "so its rows would be exported twice",
              name, turn->rival);
    return error_hint(err,
                      "run that one to its end first; or discard what it has exported, and "
                      "give it up: batchrun abandon %s %s",
                      job->file->shown, name);
}

static void mention_other_mark(step *self, const char *marked_step)
{
    progress_notice(self->run, self->plan.name,
                    "%s/%s: there is no mark, so all rows are read; the job has one for %s",
                    self->run->outermost->name, self->plan.name,
                    strcmp(marked_step, self->plan.name)
                        ? arena_format(&self->pool, "the step \"%s\"", marked_step)
                        : "this step with another database, query, key or bound value");
}

bool exports_begin(step *self, const char *scope, const char **mark, error *err)
{
    export_turn turn;
    receipt own;
    bool is_first = false;
    if (!repository_take_export(self->run->store, &self->run->held, self->plan.name, scope,
                                &self->pool, &turn, err))
        return false;
    if (turn.rival)
        return refuse_rival(self, &turn, err);
    if (!load_receipt(self, &own, &is_first, err))
        return false;
    if (is_first && turn.marked_step)
        mention_other_mark(self, turn.marked_step);
    *mark = *own.start ? own.start : NULL;
    return true;
}

static bool refuse_to_replace(const char *path, error *err)
{
    error_set(err, ERROR_FATAL,
              "%s exists, and the reader is incremental, so the rows in it would be lost", path);
    return error_hint(err, "move that file away, or put ${instance} in the path; then run the same "
                           "command, which exports only the rows that are new");
}

static bool refuse_to_shrink(const step *self, const char *path, uint64_t rows, error *err)
{
    error_set(err, ERROR_FATAL,
              "%s was exported from %" PRIu64 " rows, but the source now has only %" PRIu64
              " beyond that mark",
              path, rows, self->counters.read);
    return error_hint(err,
                      "move that file away and run the same command, or use `batchrun abandon`");
}

static bool is_exported(const step *self, const batchrun_file *file)
{
    const char *const rejects = self->plan.skip.rejects;
    return (file->role == FILE_STAGED || file->role == FILE_WITHDRAWN) &&
           (!rejects || strcmp(file->wanted, rejects) != 0);
}

/* With `added`, the outputs are whole, and it gets the paths that the receipt lacks. */
static bool check_outputs(step *self, const receipt *own, buffer *added, error *err)
{
    name_table published = {0};
    for (unpacker in = {.rest = own->paths}; in.rest.size && !in.damaged;)
        name_table_set(&self->pool, &published, unpack_text(&in), 0);
    const bool shrinks = added && self->counters.read < own->rows;
    for (size_t i = 0; i < self->files.count; i++) {
        const batchrun_file *const file = self->files.files[i];
        if (!is_exported(self, file))
            continue;
        const char *const path = url_shown(&self->pool, file->target);
        const bool is_own = name_table_get(&published, path) >= 0;
        bool exists = false;
        if ((!is_own || shrinks) &&
            !output_exists(file, &self->files.settings.remote, &exists, err))
            return false;
        if (exists)
            return is_own ? refuse_to_shrink(self, path, own->rows, err)
                          : refuse_to_replace(path, err);
        if (added && !is_own && file->role == FILE_STAGED)
            pack_text(added, path);
    }
    return true;
}

static bool is_export(const step *self)
{
    return self->incremental && self->run->store && !self->run->held.partition;
}

bool exports_check(step *self, error *err)
{
    receipt own;
    return !is_export(self) ||
           (load_receipt(self, &own, NULL, err) && check_outputs(self, &own, NULL, err));
}

bool exports_record(step *self, error *err)
{
    receipt own;
    if (!is_export(self) || self->run->in_partition)
        return true;
    if (!load_receipt(self, &own, NULL, err))
        return false;
    buffer packed = {0};
    pack_number(&packed, own.identity);
    pack_text(&packed, own.start);
    pack_number(&packed, self->counters.read);
    buffer_add(&packed, own.paths.data, own.paths.size);
    const bool ok = check_outputs(self, &own, &packed, err) &&
                    repository_save_export(self->run->store, &self->run->held, self->plan.name,
                                           buffer_slice(&packed), err);
    buffer_free(&packed);
    return ok;
}

void exports_release(step *self)
{
    error unreleased; /* then the others wait, which is safe */
    if (is_export(self) && !self->commits.any && !self->commits.broken && !self->began_writing)
        repository_save_export(self->run->store, &self->run->held, self->plan.name,
                               (batchrun_slice){0}, &unreleased);
}
