/* Moves, copies or removes files, or waits for them.
 *
 * The first call only lists the files, and the list is committed before any is touched. So a resume
 * works on the same ones, and leaves alone a file that has arrived since, even under an old name.
 */
#include "base/file.h"
#include "base/memory.h"
#include "base/pack.h"
#include "base/path.h"
#include "components/components.h"
#include "components/failure.h"
#include "components/tasklets/files_transfer.h"
#include "components/tasklets/files_wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    batchrun_list move, copy, remove, wait;
    const char *to;
    bool overwrite, optional;
    int64_t quiet, timeout;
    batchrun_list sources; /* whichever of the four was given */

    bool listed;
    bool into_folder;
    uint64_t count;
    buffer list;  /* for each file, its path and identity, packed */
    size_t ahead; /* where those that are still to do start */
} files_state;

static const batchrun_option options[] = {
    {"move", BATCHRUN_PATHS, offsetof(files_state, move), .help = "Files or patterns to move"},
    {"copy", BATCHRUN_PATHS, offsetof(files_state, copy), .help = "Files or patterns to copy"},
    {"remove", BATCHRUN_PATHS, offsetof(files_state, remove),
     .help = "Files or patterns to remove"},
    {"wait", BATCHRUN_PATHS, offsetof(files_state, wait),
     .help = "Files or patterns that must arrive and stop changing"},
    {"to", BATCHRUN_PATH, offsetof(files_state, to),
     .help = "Where to move or copy: a folder, ending in /, or the new name of one file"},
    {"overwrite", BATCHRUN_BOOL, offsetof(files_state, overwrite), .fallback = "false",
     .help = "Replace a different file of the same name, instead of picking a free name"},
    {"optional", BATCHRUN_BOOL, offsetof(files_state, optional), .fallback = "false",
     .help = "Succeed if there is nothing to move or copy"},
    {"quiet", BATCHRUN_DURATION, offsetof(files_state, quiet), .fallback = "5s", .tuning = true,
     .help = "How long the awaited files must stay as they are"},
    {"timeout", BATCHRUN_DURATION, offsetof(files_state, timeout), .tuning = true,
     .help = "The longest to wait; no limit if not set"},
    {0},
};

static bool refuse(batchrun_context *context, const char *problem, const char *hint)
{
    return context->host->fail(context, BATCHRUN_BAD_OPTION, hint, "%s", problem);
}

static bool check(batchrun_context *context)
{
    files_state *const self = context->state;
    const batchrun_list actions[] = {self->move, self->copy, self->remove, self->wait};
    size_t given = 0;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        given += actions[i].count != 0;
        self->sources = actions[i].count ? actions[i] : self->sources;
    }
    if (given != 1)
        return refuse(context, "this needs exactly one of `move`, `copy`, `remove` and `wait`",
                      "give each its own step, as in {type: files, move: in.csv, to: done/}");
    if ((self->move.count || self->copy.count) != (self->to != NULL))
        return refuse(context, "`move` and `copy` need `to`, and nothing else takes it",
                      "write {type: files, move: in.csv, to: done/}");
    bool names_stream = self->to && !strcmp(self->to, "-");
    for (size_t i = 0; i < self->sources.count; i++)
        names_stream |= !strcmp(self->sources.items[i], "-");
    if (names_stream)
        return refuse(context, "- is not a file", "write ./- for a file of that name");
    return !self->wait.count || !self->timeout || self->timeout > self->quiet ||
           refuse(context,
                  "`timeout` would pass before the files can have been quiet for long enough",
                  "make `timeout` longer than `quiet`");
}

static bool open_list(batchrun_context *context, batchrun_slice saved)
{
    files_state *const self = context->state;
    unpacker in = {.rest = saved};
    if (!saved.size || !unpack_number(&in))
        return true;
    self->listed = true;
    self->into_folder = unpack_number(&in);
    self->count = unpack_number(&in);
    const batchrun_slice list = unpack_bytes(&in);
    buffer_add(&self->list, list.data, list.size);
    return !in.damaged || context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                                              "the list of files in the checkpoint is damaged");
}

static batchrun_slice still_to_do(const files_state *self)
{
    return (batchrun_slice){self->ahead ? self->list.data + self->ahead : self->list.data,
                            self->list.size - self->ahead};
}

static bool save(batchrun_context *context)
{
    const files_state *const self = context->state;
    buffer state = {0};
    pack_number(&state, self->listed);
    pack_number(&state, self->into_folder);
    pack_number(&state, self->count);
    pack_bytes(&state, still_to_do(self));
    context->host->save(context, state.data, state.size);
    buffer_free(&state);
    return true;
}

static bool add_to_list(batchrun_context *context, void *spelled, const char *path)
{
    files_state *const self = context->state;
    uint64_t identity = 0;
    error err;
    if (!transfer_identify(path, &identity, &err))
        return component_fail(context, &err);
    pack_text(&self->list, path);
    pack_number(&self->list, identity);
    self->count++;
    self->into_folder |= strcmp(path, *(const char **)spelled) != 0;
    return true;
}

static bool list_matches(batchrun_context *context, arena *pool, const char *pattern)
{
    const files_state *const self = context->state;
    const uint64_t before = self->count;
    const char *spelled = path_unescape(pool, pattern);
    return context->host->visit_files(context, pattern, add_to_list, (void *)&spelled) &&
           (self->count > before || self->optional || self->remove.count ||
            context->host->fail(context, BATCHRUN_FATAL,
                                "check the path, or set optional: true if it may be missing",
                                "there is no file %s", spelled));
}

/* With `overwrite`, the second of two such files would destroy the first. */
static bool check_distinct_names(batchrun_context *context)
{
    const files_state *const self = context->state;
    arena pool = {0};
    const char **const names = ARENA_NEW(&pool, const char *, self->count + 1);
    unpacker in = {.rest = still_to_do(self)};
    for (size_t i = 0; i < self->count; i++, unpack_number(&in))
        names[i] = path_name(unpack_text(&in));
    qsort((void *)names, self->count, sizeof *names, path_compare);
    bool ok = true;
    for (size_t i = 1; ok && i < self->count; i++)
        if (!strcmp(names[i - 1], names[i]))
            ok = context->host->fail(context, BATCHRUN_FATAL, "leave out `overwrite` to keep both",
                                     "two of the files are named %s", names[i]);
    arena_free(&pool);
    return ok;
}

/* Taking `to: archive` for a new name would turn each night's a.csv into archive-2, archive-3... */
static bool means_folder(const files_state *self)
{
    struct stat found;
    if (self->sources.count > 1 || !*path_name(self->to))
        return true;
    if (stat(self->to, &found) == 0)
        return S_ISDIR(found.st_mode);
    return !self->overwrite && strchr(path_name(self->sources.items[0]), '.') &&
           !strchr(path_name(self->to), '.');
}

static bool make_list(batchrun_context *context, arena *pool)
{
    files_state *const self = context->state;
    self->into_folder = self->to && means_folder(self);
    for (size_t i = 0; i < self->sources.count; i++)
        if (!list_matches(context, pool, self->sources.items[i]))
            return false;
    self->listed = !self->overwrite || check_distinct_names(context);
    return self->listed;
}

static bool ignore_file(batchrun_context *context, void *argument, const char *path)
{
    (void)context, (void)argument, (void)path;
    return true;
}

/* The host fails if it is asked to visit the job repository. */
static bool check_target(batchrun_context *context, arena *pool, const char *target)
{
    return access(target, F_OK) ||
           context->host->visit_files(context, path_escape(pool, target, PATH_SPECIAL), ignore_file,
                                      NULL);
}

static bool handle_file(batchrun_context *context, arena *pool, const char *path,
                        uint64_t listed_as)
{
    const files_state *const self = context->state;
    uint64_t identity = 0;
    error err;
    if (!transfer_identify(path, &identity, &err))
        return component_fail(context, &err);
    /* A killed run has dealt with it. Copying takes nothing away, so it takes what is there. */
    if (self->copy.count ? !identity && self->optional : !identity || identity != listed_as)
        return true;
    if (!self->to)
        return file_remove(path, &err) || component_fail(context, &err);
    const transfer job = {
        path, self->into_folder ? path_absolute(pool, self->to, path_name(path)) : self->to,
        self->move.count != 0, self->overwrite, context};
    return check_target(context, pool, job.target) &&
           (transfer_file(&job, &err) || component_fail(context, &err));
}

static bool sync_if_there(const char *folder, error *err)
{
    return access(folder, F_OK) || folder_sync(folder, err);
}

/* Also for files that a killed run dealt with, since it may not have come this far. */
static bool sync_folders(batchrun_context *context, arena *pool, batchrun_slice done)
{
    const files_state *const self = context->state;
    error err;
    bool ok = !self->to ||
              sync_if_there(self->into_folder ? self->to : path_folder(pool, self->to), &err);
    const char *last = "";
    for (unpacker in = {.rest = done}; ok && !self->copy.count && in.rest.size;
         unpack_number(&in)) {
        const char *const folder = path_folder(pool, unpack_text(&in));
        ok = !strcmp(folder, last) || sync_if_there(folder, &err);
        last = folder;
    }
    return ok || component_fail(context, &err);
}

static bool handle_some(batchrun_context *context, arena *pool)
{
    files_state *const self = context->state;
    const batchrun_slice all = still_to_do(self);
    unpacker in = {.rest = all};
    uint64_t count = 0;
    for (; in.rest.size && (!count || !context->host->checkpoint_due(context)); count++) {
        const char *const path = unpack_text(&in);
        if (!handle_file(context, pool, path, unpack_number(&in)))
            return false;
    }
    const batchrun_slice done = {all.data, all.size - in.rest.size};
    if (!sync_folders(context, pool, done))
        return false;
    self->ahead += done.size;
    context->host->count(context, count, count);
    return true;
}

static bool call(batchrun_context *context, bool *finished)
{
    files_state *const self = context->state;
    arena pool = {0};
    const bool ok = self->wait.count
                        ? files_wait(context, self->wait, self->quiet, self->timeout, &self->count)
                    : self->listed ? handle_some(context, &pool)
                                   : make_list(context, &pool);
    arena_free(&pool);
    *finished = ok && self->ahead == self->list.size;
    return ok;
}

static bool finish(batchrun_context *context)
{
    const files_state *const self = context->state;
    char count[24];
    (void)snprintf(count, sizeof count, "%" PRIu64, self->count);
    context->host->set_result(context, "files", count, NULL);
    return true;
}

static void close_list(batchrun_context *context)
{
    files_state *const self = context->state;
    buffer_free(&self->list);
}

const batchrun_component files_tasklet = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_TASKLET,
    .type = "files",
    .help = "Moves, copies or removes files, or waits for them to arrive",
    .version = 1,
    .options = options,
    .state_size = sizeof(files_state),
    .check = check,
    .open = open_list,
    .save = save,
    .call = call,
    .finish = finish,
    .close = close_list,
};
