/* The repository alone decides whether a file is new: its claim finds the unfinished instance of
 * that name, or the memo of that name and content, or adds an instance, all in one transaction. So
 * commands may overlap, and may be killed anywhere.
 *
 * Instances whose file has left the folder go first, since a new file may already have its name.
 *
 * To spare reading a folder full of finished files, a note lists a mark for each: a hash of its
 * instance's values and of what `stat` says. It is written anew from what each command finds, so
 * one of another version is just passed over. */
#include "engine/drop_folder.h"

#include "base/digest.h"
#include "base/pack.h"
#include "base/slice.h"
#include "engine/drop_folder_files.h"
#include "engine/flow.h"
#include "io/paths.h"
#include "spec/name_table.h"
#include "spec/node.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define NOTE_VERSION 1

typedef struct {
    const char *path;
    const char **values; /* the request's, with the instance's identifying ones */
    bool archived;       /* a step of it has set about taking the file away */
} unfinished_file;

typedef struct {
    const job_request *request;
    drop_folder_visitor *ended;
    void *context;
    const char *named; /* the one file that was asked for, or NULL */
    job_settings settings;
    arena pool, file_pool;
    buffer unfinished;  /* of unfinished_file */
    name_table waiting; /* from the paths of those that are still in the folder to their indexes */
    name_table blocked; /* the paths of those that were archived and could not be finished */
    batchrun_slice known; /* sorted marks, from the note */
    buffer done;          /* marks, for the next note */
    bool ran;             /* an instance has, or has been refused */
    bool stopped;         /* an instance has, on request */
} folder_run;

static const char **copy_values(const job_request *request, arena *pool)
{
    return (const char **)arena_copy(pool, (const void *)request->params,
                                     request->job->param_count * sizeof *request->params);
}

static uint64_t digest_identity(const job_spec *job, param_values values, uint64_t digest)
{
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].identifying && values[i])
            digest = digest_text(digest_text(digest, job->params[i].name), values[i]);
    return digest;
}

static int compare_marks(const void *left, const void *right)
{
    uint64_t a = 0;
    uint64_t b = 0;
    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    return (a > b) - (a < b);
}

/* ---- Unfinished instances ---- */

static bool takes_file_away(arena *pool, const job_spec *job, const char *step_name)
{
    const ptrdiff_t index = name_table_get(job->step_names, step_name);
    const node *const tasklet = index < 0 ? NULL : node_get(job->steps[index].node, "tasklet");
    const node *const paths =
        tasklet ? node_get(tasklet, "move") ?: node_get(tasklet, "remove") : NULL;
    for (size_t i = 0; i < node_item_count(paths); i++)
        if (!strcmp(node_item(paths, i)->text, arena_format(pool, "${%s}", job->each->name)))
            return true;
    return false;
}

static void add_unfinished(void *context, const execution_report *report)
{
    folder_run *const self = context;
    const job_spec *const job = self->request->job;
    unfinished_file file = {.values = copy_values(self->request, &self->pool)};
    for (size_t i = 0; i < report->param_count; i++) {
        const stored_param *const stored = &report->params[i];
        const ptrdiff_t index = name_table_get(job->param_names, stored->name);
        if (index < 0 || !job->params[index].identifying)
            continue;
        if (file.values[index] && strcmp(file.values[index], stored->value) != 0)
            return; /* it is another command line's */
        file.values[index] = arena_text(&self->pool, stored->value);
    }
    /* A step that failed by itself has most likely left the file where it was. */
    for (size_t i = 0; i < report->step_count; i++)
        file.archived |= (report->steps[i].status != STATUS_FAILED || report->killed) &&
                         takes_file_away(&self->pool, job, report->steps[i].name);
    file.path = file.values[job->each - job->params];
    if (file.path)
        buffer_add(&self->unfinished, &file, sizeof file);
}

static unfinished_file *unfinished_at(const folder_run *self, size_t index)
{
    return (unfinished_file *)self->unfinished.data + index;
}

/* ---- One file ---- */

static bool report_failure(folder_run *self, const char *path, int64_t number, error *err)
{
    if (err->class != ERROR_STOPPED && !strstr(err->message, path))
        error_wrap(err, "%s", path);
    self->ran = true;
    self->stopped = err->class == ERROR_STOPPED && *self->request->stop;
    self->ended(self->context, number, err);
    return false;
}

static bool fill_values(folder_run *self, const char *path, const char **values)
{
    diagnostics found = {.pool = &self->file_pool};
    error err;
    return spec_params_for_file(found.pool, self->request->job, path, self->request->now, values,
                                &found) ||
           flow_fail_with(&found, &err) || report_failure(self, path, 0, &err);
}

/* Returns whether the instance is finished, now or from before. */
static bool run_instance(folder_run *self, const char *path, param_values values,
                         const char *content)
{
    job_request request = *self->request;
    request.params = values;
    request.content = content;
    int64_t number = 0;
    error err;
    if (job_run(&request, &number, &err)) {
        self->ran |= number != 0;
        if (number)
            self->ended(self->context, number, NULL);
        return true;
    }
    if (err.class == ERROR_BUSY && !self->named)
        return false;
    if (content && !*content && number && err.class != ERROR_STOPPED)
        error_hint(&err, "%s%sto give this file up: batchrun abandon %s %s %s=%s",
                   arena_text(&self->file_pool, err.hint), err.hint[0] ? "; " : "",
                   request.job->file->shown, request.job->name, request.job->each->name, path);
    return report_failure(self, path, number, &err);
}

static bool is_known(const folder_run *self, uint64_t mark)
{
    return self->known.size && bsearch(&mark, self->known.data, self->known.size / sizeof mark,
                                       sizeof mark, compare_marks);
}

static bool run_if_settled(folder_run *self, const dropped_file *file, param_values values)
{
    const char *content = NULL;
    error err;
    if (!dropped_file_content(&self->file_pool, file, self->named ? 0 : self->settings.each.settle,
                              self->request->stop, &content, &err))
        return report_failure(self, file->path, 0, &err);
    if (content || !self->named)
        return content && run_instance(self, file->path, values, content);
    error_set(&err, ERROR_FATAL, "%s is still changing", file->path);
    error_hint(&err, "run the same command once nothing writes to it");
    return report_failure(self, file->path, 0, &err);
}

static void take_file(folder_run *self, const dropped_file *file)
{
    arena_reset(&self->file_pool);
    const ptrdiff_t waiting = name_table_get(&self->waiting, file->path);
    const char **const values = waiting < 0 ? copy_values(self->request, &self->file_pool)
                                            : unfinished_at(self, (size_t)waiting)->values;
    if (name_table_get(&self->blocked, file->path) >= 0 || !fill_values(self, file->path, values))
        return;
    const uint64_t mark = digest_identity(self->request->job, values, file->version.value);
    if (((waiting < 0 && is_known(self, mark)) || run_if_settled(self, file, values)) &&
        file->version.settled)
        buffer_add(&self->done, &mark, sizeof mark);
}

/* ---- All of them ---- */

static void finish_if_archived(folder_run *self, size_t index)
{
    const unfinished_file *const file = unfinished_at(self, index);
    const bool gone = access(file->path, F_OK) && errno == ENOENT;
    arena_reset(&self->file_pool);
    if (!gone && (!file->archived || self->request->fresh))
        name_table_set(&self->pool, &self->waiting, file->path, index);
    else if (!fill_values(self, file->path, file->values) ||
             !run_instance(self, file->path, file->values, ""))
        name_table_set(&self->pool, &self->blocked, file->path, index);
}

static bool finish_archived(folder_run *self, error *err)
{
    const job_request *const request = self->request;
    const execution_filter filter = {
        .file = request->job->file->name, .job = request->job->name, .unfinished = true};
    if (!repository_executions(request->store, &filter, add_unfinished, self, err))
        return false;
    for (size_t i = 0; i < self->unfinished.size / sizeof(unfinished_file); i++) {
        if (*request->stop)
            return error_stopped(err);
        finish_if_archived(self, i);
    }
    return true;
}

static bool load_note(folder_run *self, note_key key, error *err)
{
    unpacker in = {0};
    if (!repository_load_note(self->request->store, key, &self->pool, &in.rest, err))
        return false;
    if (unpack_number(&in) == NOTE_VERSION)
        self->known = in.rest;
    return true;
}

/* The note only saves time, so the command does not fail for it. */
static void update_note(folder_run *self, note_key key)
{
    const batchrun_slice marks = buffer_slice(&self->done);
    if (marks.size)
        qsort(self->done.data, marks.size / sizeof(uint64_t), sizeof(uint64_t), compare_marks);
    if (slice_equal(marks, self->known))
        return;
    buffer note = {0};
    error unsaved;
    if (marks.size) /* an empty note is removed */
        pack_number(&note, NOTE_VERSION);
    buffer_add(&note, marks.data, marks.size);
    repository_save_note(self->request->store, key, buffer_slice(&note), &unsaved);
    buffer_free(&note);
}

static bool take_folder(folder_run *self, error *err)
{
    const job_request *const request = self->request;
    const char *const pattern = self->settings.each.pattern;
    const note_key key = {request->job->file->name, request->job->name,
                          arena_format(&self->pool, "%016" PRIx64 " %s",
                                       digest_identity(request->job, request->params, 0), pattern)};
    dropped_file *files = NULL;
    size_t count = 0;
    if (!dropped_files_list(&self->pool, pattern, request->store->own_files, &files, &count, err) ||
        !load_note(self, key, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (*request->stop)
            return error_stopped(err);
        take_file(self, &files[i]);
    }
    update_note(self, key);
    return true;
}

static bool take_named(folder_run *self, error *err)
{
    const job_request *const request = self->request;
    const bool is_path = self->named[0] == '/';
    dropped_file file = {0};
    if (is_path && !(paths_check_unprotected(self->named, request->store->own_files, err) &&
                     dropped_file_look(self->named, &file, err)))
        return false;
    if (file.version.value)
        take_file(self, &file);
    else if (!is_path ||
             access(self->named, F_OK) == 0) /* a stream has no content to be known by */
        run_instance(self, self->named, request->params, NULL);
    else
        return self->ran || error_system(err, ENOENT, "cannot read %s", self->named);
    if (!self->ran && request->listener.notice)
        request->listener.notice(request->listener.context, NULL,
                                 arena_format(&self->pool,
                                              "%s has already taken %s; --fresh runs it again",
                                              request->job->name, self->named));
    return true;
}

bool drop_folder_run(const job_request *request, drop_folder_visitor *ended, void *context,
                     error *err)
{
    const job_spec *const job = request->job;
    folder_run self = {request, ended, context, .named = request->params[job->each - job->params]};
    diagnostics found = {.pool = &self.pool};
    bool ok = spec_bind_job(&self.pool, job, &(bind_scope){.params = request->params},
                            &self.settings, &found) ||
              flow_fail_with(&found, err);
    if (ok && !self.named && (!self.settings.each.pattern || self.settings.each.pattern[0] != '/'))
        ok =
            error_set(err, ERROR_USAGE,
                      "%s: the path under `each` must be a local one that is known before any file",
                      job->name);
    ok = ok && finish_archived(&self, err) && (self.named ? take_named : take_folder)(&self, err);
    buffer_free(&self.unfinished);
    buffer_free(&self.done);
    arena_free(&self.file_pool);
    arena_free(&self.pool);
    /* A file that was stopped has said so itself. */
    return ok || (err->class == ERROR_STOPPED && self.stopped);
}
