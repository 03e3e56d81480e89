/* Finds out whether the files of a restored snapshot are as it says, and takes them up again. */
#include "base/memory.h"
#include "io/ledger.h"
#include "io/output.h"
#include "io/work_objects.h"

#include <unistd.h>

/* An execution that has been replaced may wake, and still has its outputs open. So its successor
 * leaves them alone and goes on in copies. Nothing is ever appended to an inherited work file. */
static bool take_up(ledger *files, batchrun_file *file, bool *same, error *err)
{
    const work_folder *const folder = files->settings.folder;
    const char *const entry = ledger_output_entry(files, file);
    if (!folder->confirm || file->role != FILE_STAGED || !strcmp(file->entry, entry))
        return compressor_recover(file, NULL, NULL, same, err) &&
               (!*same || tracked_file_cut_back(file, err));
    return compressor_recover(file, &files->pool, entry, same, err) &&
           (!*same || output_move(file, &files->pool, folder, entry, err));
}

/* The memory is planned for one download at a time. */
static bool compare_or_fetch(ledger *files, batchrun_file *file, bool *same, error *err)
{
    const ledger_settings *const settings = &files->settings;
    if (!tracked_file_compare(file, file->path, false, settings->stop, same, err))
        return false;
    if (*same || file->role != FILE_WORK || !settings->folder->objects)
        return true;
    pthread_mutex_lock(&files->syncing);
    const bool fetched = work_objects_fetch(&settings->remote, settings->folder, file, err);
    pthread_mutex_unlock(&files->syncing);
    file->copied = file->mark.size;
    return fetched && tracked_file_compare(file, file->path, false, settings->stop, same, err);
}

typedef struct {
    ledger *files;
    file_role role;
    atomic_size_t next;
    atomic_size_t first_bad; /* these three change under the ledger's lock */
    bool unreadable;
    error err;
} comparison;

/* Files are taken in order, so all before the first bad one get compared. */
static void compare_files(void *argument, unsigned unused)
{
    (void)unused;
    comparison *const self = argument;
    ledger *const files = self->files;
    for (size_t i = self->next++; i < self->first_bad; i = self->next++) {
        batchrun_file *const file = files->files[i];
        bool same = true;
        error err;
        const bool read = file->role != self->role || compare_or_fetch(files, file, &same, &err);
        pthread_mutex_lock(&files->lock);
        if (!(read && same) && i < self->first_bad) {
            self->first_bad = i;
            self->unreadable = !read;
            if (!read)
                self->err = err;
        }
        pthread_mutex_unlock(&files->lock);
    }
}

static void compare_side_by_side(comparison *self)
{
    const compressor_crew crew = self->files->settings.crew;
    size_t count = 0;
    for (size_t i = 0; i < self->files->count; i++)
        count += self->files->files[i]->role == self->role;
    if (count > 1 && crew.threads > 1)
        crew.executor->run(crew.executor, (unsigned)size_min(count, crew.threads), compare_files,
                           self);
    else
        compare_files(self, 0);
}

bool ledger_recover(ledger *files, file_role role, const char **damaged, error *err)
{
    comparison found = {files, role, .first_bad = files->count};
    compare_side_by_side(&found);
    *damaged = NULL;
    if (found.unreadable) {
        *err = found.err;
        return false;
    }
    for (size_t i = 0; !*damaged && i < files->count; i++) {
        batchrun_file *const file = files->files[i];
        bool same = i < found.first_bad;
        if (same && file->role == role && !take_up(files, file, &same, err))
            return false;
        *damaged = same ? NULL : file->path;
    }
    return true;
}

bool ledger_recover_publication(ledger *files, const char **damaged, error *err)
{
    *damaged = NULL;
    for (size_t i = 0; !*damaged && i < files->count; i++) {
        batchrun_file *const file = files->files[i];
        if (file->role != FILE_STAGED)
            continue;
        const char *const path = access(file->path, F_OK) == 0 ? file->path : file->target;
        bool same = false;
        if (!tracked_file_compare(file, path, true, files->settings.stop, &same, err))
            return false;
        *damaged = same ? NULL : path;
    }
    return true;
}
