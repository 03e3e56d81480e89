#include "io/work_folder.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "base/url.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAGED_PREFIX ".batchrun-%s-"

work_folder work_folder_at(arena *pool, const char *workdir, const char *local, const char *id,
                           int64_t token)
{
    const bool remote = url_is(workdir);
    const char *const slash = workdir[strlen(workdir) - 1] == '/' ? "" : "/";
    return (work_folder){arena_format(pool, "%s/work-%s", remote ? local : workdir, id), id, token,
                         .objects =
                             remote ? arena_format(pool, "%s%swork-%s", workdir, slash, id) : NULL};
}

bool work_folder_make(const work_folder *folder, error *err)
{
    return folder_make(folder->path, 0700, err);
}

bool work_folder_confirm(const work_folder *folder, error *err)
{
    return !folder->confirm || folder->confirm(folder->confirm_argument, err);
}

const char *work_folder_staging_path(arena *pool, const work_folder *folder, const char *target,
                                     const char *entry)
{
    if (url_is(target))
        return path_absolute(pool, folder->path, entry);
    return path_absolute(pool, path_folder(pool, target),
                         arena_format(pool, STAGED_PREFIX "%s", folder->id, entry));
}

/* Removes all that the instance has staged in `place`. */
static bool remove_strays(const work_folder *folder, arena *pool, const char *place, error *err)
{
    DIR *const listing = opendir(place);
    if (!listing) /* it is gone, or may be written but not read */
        return true;
    const char *const prefix = arena_format(pool, STAGED_PREFIX, folder->id);
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(listing));)
        if (!strncmp(entry->d_name, prefix, strlen(prefix)))
            ok = file_remove(path_absolute(pool, place, entry->d_name), err);
    closedir(listing);
    return ok && folder_sync(place, err);
}

/* `searched` is the folder in which strays were last looked for, or NULL if none are wanted. */
static bool remove_entry(const work_folder *folder, arena *pool, const char *entry,
                         const char **searched, error *err)
{
    const char *const path = path_absolute(pool, folder->path, entry);
    char staged[PATH_MAX] = {0};
    if (readlink(path, staged, sizeof staged - 1) <= 0 || staged[0] != '/' ||
        strcmp(staged, work_folder_staging_path(pool, folder, staged, entry)) != 0)
        return file_remove(path, err);
    const char *const place = path_folder(pool, staged);
    if (*searched && strcmp(*searched, place) != 0) {
        *searched = place;
        if (!remove_strays(folder, pool, place, err))
            return false;
    }
    return file_remove(staged, err) && file_remove(path, err);
}

static bool keeps_nothing(const work_folder *folder, batchrun_list kept)
{
    return !kept.count && !folder->spared;
}

/* Names that were listed before the execution was confirmed cannot be those of a successor. */
static bool remove_others(const work_folder *folder, DIR *listing, batchrun_list kept, error *err)
{
    arena pool = {0};
    void *const sorted =
        arena_copy(&pool, (const void *)kept.items, kept.count * sizeof *kept.items);
    qsort(sorted, kept.count, sizeof *kept.items, path_compare);
    buffer doomed = {0};
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        const char *const name = entry->d_name;
        const bool spared =
            folder->spared && !strncmp(name, folder->spared, strlen(folder->spared));
        if (name[0] != '.' && !spared &&
            !bsearch((const void *)&name, sorted, kept.count, sizeof name, path_compare))
            buffer_add(&doomed, name, strlen(name) + 1);
    }
    const char *searched = folder->resumed && keeps_nothing(folder, kept) ? "" : NULL;
    bool ok = !doomed.size || work_folder_confirm(folder, err);
    for (size_t at = 0; ok && at < doomed.size; at += strlen(doomed.data + at) + 1)
        ok = remove_entry(folder, &pool, doomed.data + at, &searched, err);
    buffer_free(&doomed);
    arena_free(&pool);
    return ok;
}

static bool sync_removal(const work_folder *folder, error *err)
{
    arena pool = {0};
    const char *const parent = path_folder(&pool, folder->path);
    const bool ok = access(parent, F_OK) || folder_sync(parent, err);
    arena_free(&pool);
    return ok;
}

static bool remove_folder(const work_folder *folder, error *err)
{
    return rmdir(folder->path) == 0
               ? sync_removal(folder, err)
               : errno == ENOTEMPTY || error_system(err, errno, "cannot remove %s", folder->path);
}

bool work_folder_sweep(const work_folder *folder, batchrun_list kept, error *err)
{
    DIR *const listing = opendir(folder->path);
    if (!listing && errno == ENOENT) /* a run may have been killed just after removing it */
        return !folder->resumed || sync_removal(folder, err);
    if (!listing)
        return errno == ENOTDIR || error_system(err, errno, "cannot list %s", folder->path);
    const bool ok = remove_others(folder, listing, kept, err);
    closedir(listing);
    return ok && (!keeps_nothing(folder, kept) || remove_folder(folder, err));
}
