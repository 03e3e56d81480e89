#include "io/paths.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/url.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A pattern may match very many files, so each is looked at once, and so is each protected one. */
typedef struct {
    arena *pool;
    batchrun_list protected;
    struct stat *protected_files; /* zeroed where one does not exist */
    buffer list;
    uint64_t bytes;
    bool unsized, missing;
} search;

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool paths_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same(&first, &second);
}

bool paths_is_stream(const char *path)
{
    struct stat found;
    return !strcmp(path, "-") ||
           (stat(path, &found) == 0 && !S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode));
}

bool paths_check_unprotected(const char *path, batchrun_list protected, error *err)
{
    for (size_t i = 0; i < protected.count; i++)
        if (paths_same_file(path, protected.items[i])) {
            error_set(err, ERROR_FATAL, "%s holds the state of the jobs, so no step may use it",
                      path);
            return error_hint(err, "name another file");
        }
    return true;
}

/* The folders at a pattern's start that exist are meant as they are, even if one is named [old]. */
static const char *escape_existing_folders(arena *pool, const char *pattern)
{
    struct stat found;
    const char *folder = path_folder(pool, pattern);
    while (folder[1] && stat(path_unescape(pool, folder), &found))
        folder = path_folder(pool, folder);
    return arena_format(pool, "%s%s", path_escape(pool, path_unescape(pool, folder), PATH_SPECIAL),
                        pattern + strlen(folder));
}

static void add_path(search *self, const char *path, const struct stat *found)
{
    buffer_add(&self->list, (const void *)&path, sizeof path);
    self->bytes += (uint64_t)found->st_size;
    self->unsized |= !S_ISREG(found->st_mode);
}

/* One that cannot be looked at is listed, to fail when its turn comes. */
static void add_match(search *self, const char *path)
{
    struct stat found = {0};
    const bool exists = stat(path, &found) == 0;
    for (size_t i = 0; exists && i < self->protected.count; i++)
        if (is_same(&found, &self->protected_files[i]))
            return;
    if (!S_ISDIR(found.st_mode))
        add_path(self, arena_text(self->pool, path), &found);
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

/* Elsewhere it often means every level of folders, so taking it as one star would miss files. */
static bool refuse_double_star(const char *pattern, error *err)
{
    /* A URL's user and password are shown as stars. */
    const size_t start = url_is(pattern) ? url_scheme_size(pattern) + strlen("://") : 0;
    if (!strstr(pattern + start, "/**"))
        return true;
    error_set(err, ERROR_FATAL, "%s: a pattern cannot have **", pattern);
    return error_hint(err, "write a * for each level of folders, as in logs/*/*.gz; a reader takes "
                           "a list of such patterns");
}

static bool add_matches(search *self, const char *pattern, error *err)
{
    glob_t found = {0};
    const int result =
        glob(escape_existing_folders(self->pool, pattern), GLOB_NOSORT, ends_the_search, &found);
    const int code = errno;
    const size_t before = self->list.size;
    if (result == 0)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, path_compare);
    for (size_t i = 0; i < self->protected.count; i++)
        if (stat(self->protected.items[i], &self->protected_files[i]))
            self->protected_files[i] = (struct stat){0};
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        add_match(self, found.gl_pathv[i]);
    globfree(&found);
    if (result && result != GLOB_NOMATCH)
        return error_system(err, code, "cannot list the files of %s", pattern);
    return check_matched(pattern, self->list.size - before, &self->missing, err);
}

static bool add_files(search *self, const char *pattern, error *err)
{
    const char *const path = path_unescape(self->pool, pattern);
    struct stat found = {0};
    if (strcmp(path, "-") != 0 && stat(path, &found)) {
        const int code = errno;
        if (code == ENOENT && path_wildcard(pattern))
            return refuse_double_star(pattern, err) && add_matches(self, pattern, err);
        self->missing = code == ENOENT;
        return error_system(err, code, "cannot read %s", path);
    }
    add_path(self, path, &found);
    return paths_check_unprotected(path, self->protected, err);
}

static bool add_objects(search *self, const char *pattern, const remote_settings *remote,
                        error *err)
{
    const size_t before = self->list.size;
    if (!remote) {
        error_set(err, ERROR_FATAL, "%s is not a local file", url_shown(self->pool, pattern));
        return error_hint(err, "only readers and outputs take URLs");
    }
    self->unsized = true;
    return refuse_double_star(url_shown(self->pool, pattern), err) &&
           remote_list(self->pool, remote, pattern, &self->list, err) &&
           check_matched(url_shown(self->pool, pattern), self->list.size - before, &self->missing,
                         err);
}

bool paths_expand(arena *pool, batchrun_list patterns, batchrun_list protected,
                  const remote_settings *remote, path_listing *listing, error *err)
{
    search self = {pool, protected,
                   .protected_files = ARENA_NEW(pool, struct stat, protected.count)};
    bool ok = true;
    for (size_t i = 0; ok && i < patterns.count; i++)
        ok = url_is(patterns.items[i]) ? add_objects(&self, patterns.items[i], remote, err)
                                       : add_files(&self, patterns.items[i], err);
    const batchrun_list files = {
        (const char *const *)arena_copy(pool, self.list.data, self.list.size),
        self.list.size / sizeof *files.items};
    *listing = (path_listing){files, self.unsized ? 0 : self.bytes, self.missing};
    buffer_free(&self.list);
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
