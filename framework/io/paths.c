#include "io/paths.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/url.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#define PATTERN_CHARACTERS "*?["

bool paths_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_among(const char *path, batchrun_list files)
{
    for (size_t i = 0; i < files.count; i++)
        if (paths_same_file(path, files.items[i]))
            return true;
    return false;
}

bool paths_check_unprotected(const char *path, batchrun_list protected, error *err)
{
    if (!is_among(path, protected))
        return true;
    error_set(err, ERROR_FATAL, "%s holds the state of the jobs, so no step may use it", path);
    return error_hint(err, "name another file");
}

/* The folders at a pattern's start that exist are meant as they are, even if one is named [old]. */
static const char *escape_existing_folders(arena *pool, const char *pattern)
{
    struct stat found;
    const char *folder = path_folder(pool, pattern);
    while (folder[1] && stat(folder, &found))
        folder = path_folder(pool, folder);
    const size_t literal = strlen(folder);
    char *const escaped = arena_array(pool, 2, strlen(pattern) + 1);
    char *end = escaped;
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr(PATTERN_CHARACTERS "\\", pattern[i]))
            *end++ = '\\';
        *end++ = pattern[i];
    }
    return escaped;
}

static void add_path(buffer *list, const char *path)
{
    buffer_add(list, (const void *)&path, sizeof path);
}

/* A folder that cannot be listed may hold matches, so passing over it would lose data. */
static int ends_the_search(const char *path, int code)
{
    (void)path;
    return code != ENOENT && code != ENOTDIR;
}

static bool check_matched(const char *pattern, size_t added, bool *missing, error *err)
{
    *missing = !added;
    if (added)
        return true;
    error_set(err, ERROR_FATAL, "no file matches %s", pattern);
    return error_hint(err, "check the path, then run the command again");
}

static bool add_matches(arena *pool, const char *pattern, batchrun_list protected, buffer *list,
                        bool *missing, error *err)
{
    glob_t found = {0};
    const int result = glob(escape_existing_folders(pool, pattern), GLOB_MARK | GLOB_NOSORT,
                            ends_the_search, &found);
    const int code = errno;
    const size_t before = list->size;
    if (result == 0)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, path_compare);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        if (*path_name(found.gl_pathv[i]) && !is_among(found.gl_pathv[i], protected))
            add_path(list, arena_text(pool, found.gl_pathv[i]));
    globfree(&found);
    if (result && result != GLOB_NOMATCH)
        return error_system(err, code, "cannot list the files of %s", pattern);
    return check_matched(pattern, list->size - before, missing, err);
}

static bool add_files(arena *pool, const char *pattern, batchrun_list protected, buffer *list,
                      bool *missing, error *err)
{
    struct stat found;
    if (strcmp(pattern, "-") != 0 && stat(pattern, &found)) {
        const int code = errno;
        if (code == ENOENT && strpbrk(pattern, PATTERN_CHARACTERS))
            return add_matches(pool, pattern, protected, list, missing, err);
        *missing = code == ENOENT;
        return error_system(err, code, "cannot read %s", pattern);
    }
    add_path(list, pattern);
    return paths_check_unprotected(pattern, protected, err);
}

static bool add_objects(arena *pool, const char *pattern, const remote_settings *remote,
                        buffer *list, bool *missing, error *err)
{
    const size_t before = list->size;
    if (!remote) {
        error_set(err, ERROR_FATAL, "%s is not a local file", url_shown(pool, pattern));
        return error_hint(err, "only readers and outputs take URLs");
    }
    return remote_list(pool, remote, pattern, list, err) &&
           check_matched(url_shown(pool, pattern), list->size - before, missing, err);
}

bool paths_expand(arena *pool, batchrun_list patterns, batchrun_list protected,
                  const remote_settings *remote, batchrun_list *files, bool *missing, error *err)
{
    buffer list = {0};
    bool ok = true;
    *missing = false;
    for (size_t i = 0; ok && i < patterns.count; i++)
        ok = url_is(patterns.items[i])
                 ? add_objects(pool, patterns.items[i], remote, &list, missing, err)
                 : add_files(pool, patterns.items[i], protected, &list, missing, err);
    *files = (batchrun_list){(const char *const *)arena_copy(pool, list.data, list.size),
                             list.size / sizeof *files->items};
    buffer_free(&list);
    return ok;
}

const char *paths_canonical(arena *pool, const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return arena_text(pool, resolved);
    const char *const folder = paths_canonical(pool, path_folder(pool, path));
    if (strcmp(path_name(path), "..") == 0)
        return path_folder(pool, folder);
    return path_absolute(pool, folder, path_name(path));
}
