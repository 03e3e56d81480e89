#include "engine/drop_folder_files.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/pause.h"
#include "io/fingerprint.h"
#include "io/paths.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

/* Longer waits would pile up the commands that cron starts. */
#define LONGEST_WAIT (10 * SECOND)

/* As uploaders, browsers, editors and office programs name what is not a finished file. */
static bool is_hidden_or_partial(const char *path)
{
    static const char *const patterns[] = {".*",           "~$*",    "*~",        "*.tmp",
                                           "*.temp",       "*.part", "*.partial", "*.filepart",
                                           "*.crdownload", "*.swp"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path_name(path), FNM_CASEFOLD))
            return true;
    return false;
}

static int64_t nanoseconds(struct timespec time)
{
    const int64_t limit = INT64_MAX / SECOND - 1; /* a sender can set any time */
    return (time.tv_sec > limit ? limit
            : time.tv_sec < 0   ? 0
                                : time.tv_sec) *
               SECOND +
           time.tv_nsec;
}

/* The time of the last change is the inode's, since uploaders set the other one back. */
bool dropped_file_look(const char *path, dropped_file *file, error *err)
{
    struct stat found;
    *file = (dropped_file){.path = path};
    if (stat(path, &found))
        return errno == ENOENT || error_system(err, errno, "cannot read %s", path);
    const int64_t age = clock_wall() - nanoseconds(found.st_ctim);
    if (S_ISREG(found.st_mode))
        *file = (dropped_file){path, nanoseconds(found.st_mtim),
                               clock_steady() - (age > 0 ? age : 0), source_version_of(&found, 0)};
    return true;
}

static int compare_ages(const void *left, const void *right)
{
    const dropped_file *const a = left;
    const dropped_file *const b = right;
    return a->modified == b->modified  ? strcmp(a->path, b->path)
           : a->modified < b->modified ? -1
                                       : 1;
}

/* A mistyped or unmounted folder must not pass for an empty one. */
static bool check_folder(arena *pool, const char *pattern, error *err)
{
    const char *folder = pattern;
    struct stat found;
    do
        folder = path_folder(pool, folder);
    while (path_wildcard(folder) && stat(path_unescape(pool, folder), &found));
    folder = path_unescape(pool, folder);
    if (stat(folder, &found) == 0)
        return true;
    error_system(err, errno, "cannot read the drop folder %s", folder);
    return error_hint(err, "make the folder, or correct the path under `each`");
}

bool dropped_files_list(arena *pool, const char *pattern, batchrun_list protected,
                        dropped_file **files, size_t *count, error *err)
{
    struct stat found;
    if (stat(path_unescape(pool, pattern), &found)
            ? !path_wildcard(pattern) && !strchr(path_name(pattern), '.')
            : S_ISDIR(found.st_mode))
        pattern = path_absolute(pool, pattern, "*");
    path_listing listing;
    if (!paths_expand(pool, (batchrun_list){&pattern, 1}, protected, NULL, &listing, err) &&
        !(listing.missing && check_folder(pool, pattern, err)))
        return false;
    const batchrun_list paths = listing.files;
    *files = ARENA_NEW(pool, dropped_file, paths.count);
    *count = 0;
    for (size_t i = 0; i < paths.count; i++) {
        if (is_hidden_or_partial(paths.items[i]))
            continue;
        /* One that cannot be looked at is listed, to fail on its own when its turn comes. */
        error later;
        dropped_file *const file = &(*files)[*count];
        *count += !dropped_file_look(paths.items[i], file, &later) || file->version.value;
    }
    qsort(*files, *count, sizeof **files, compare_ages);
    return true;
}

static bool check_unchanged(const dropped_file *file, bool *unchanged, error *err)
{
    dropped_file now;
    const bool ok = dropped_file_look(file->path, &now, err);
    *unchanged = now.version.value && now.version.value == file->version.value;
    return ok;
}

static bool read_fingerprint(const char *path, const atomic_int *stop, fingerprint_mark *mark,
                             error *err)
{
    byte_source *const source = source_open_file(path, NULL, err);
    fingerprint print = {0};
    fingerprint_start(&print, (fingerprint_mark){0});
    const bool ok = source && fingerprint_read(&print, source, UINT64_MAX, stop, err);
    *mark = fingerprint_now(&print);
    fingerprint_free(&print);
    source_close(source);
    return ok;
}

bool dropped_file_content(arena *pool, const dropped_file *file, int64_t settle,
                          const atomic_int *stop, const char **content, error *err)
{
    *content = NULL;
    const int64_t left = settle - (clock_steady() - file->changed);
    if (left > LONGEST_WAIT)
        return !*stop || error_stopped(err);
    if (!pause_unless_set(left, stop, err))
        return false;
    bool unchanged = false;
    if (!check_unchanged(file, &unchanged, err))
        return false;
    if (!unchanged)
        return true;
    fingerprint_mark mark;
    const bool read = read_fingerprint(file->path, stop, &mark, err);
    if (!check_unchanged(file, &unchanged, err))
        return false;
    if (read && unchanged)
        *content = arena_format(pool, "%" PRIu64 ":%016" PRIx64, mark.size, mark.digest);
    return read || !unchanged;
}
