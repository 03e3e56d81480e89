#include "cli/verify_copy.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static FTS *walk(arena *pool, const char *folder)
{
    char *const roots[] = {arena_text(pool, folder), NULL};
    FTS *const tree = memory_required(fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL));
    return tree;
}

batchrun_list verify_list_files(arena *pool, const char *folder)
{
    buffer paths = {0};
    FTS *const tree = walk(pool, folder);
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F) {
            const char *const path = arena_text(pool, entry->fts_path + strlen(folder));
            buffer_add(&paths, (const void *)&path, sizeof path);
        }
    fts_close(tree);
    const size_t count = paths.size / sizeof(char *);
    void *const items = buffer_keep(&paths, pool);
    qsort(items, count, sizeof(char *), path_compare);
    return (batchrun_list){items, count};
}

void verify_remove(const char *folder)
{
    arena pool = {0};
    FTS *const tree = walk(&pool, folder);
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            (void)remove(entry->fts_path);
    fts_close(tree);
    arena_free(&pool);
}

static bool copy_bytes(const char *from, const char *to, mode_t mode, error *err)
{
    const int in = open(from, O_RDONLY | O_CLOEXEC);
    const int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode | 0600);
    ssize_t moved = out < 0 ? -1 : 1;
    while (moved > 0)
        moved = sendfile(out, in, NULL, 64 * MIB);
    if (moved < 0)
        error_system(err, errno, "cannot copy %s to %s", from, to);
    file_close(in);
    file_close(out);
    return moved == 0;
}

/* The copy is made beside its mark and renamed, so a kill never leaves half of one. */
static bool copy_once(const verify_redirection *to, arena *pool, const char *path, error *err)
{
    const char *const copy = arena_format(pool, "%s%s", to->mirror, path);
    const char *const mark = arena_format(pool, "%s/%" PRIx64, to->marks, digest_text(0, path));
    const char *const draft = arena_format(pool, "%s.new", mark);
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(mark, F_OK) == 0)
        return true;
    if (access(copy, F_OK) != 0) {
        if (!folder_make(path_folder(pool, copy), 0777, err) ||
            !copy_bytes(path, draft, file.st_mode & 0777, err))
            return false;
        if (rename(draft, copy) != 0)
            return error_system(err, errno, "cannot make %s", copy);
    }
    return mkdir(mark, 0700) == 0 || error_system(err, errno, "cannot make %s", mark);
}

static bool copy_folder(const verify_redirection *to, arena *pool, const char *path, bool deep,
                        error *err)
{
    const batchrun_list inside = deep ? verify_list_files(pool, path) : (batchrun_list){0};
    bool ok = folder_make(arena_format(pool, "%s%s", to->mirror, path), 0777, err);
    for (size_t i = 0; ok && i < inside.count; i++) {
        const char *const file = arena_format(pool, "%s%s", path, inside.items[i]);
        ok = strncmp(file, to->scratch, strlen(to->scratch)) == 0 || copy_once(to, pool, file, err);
    }
    return ok;
}

static bool copy_path(const verify_redirection *to, arena *pool, const char *path, bool deep,
                      error *err)
{
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return copy_folder(to, pool, path, deep, err);
    return copy_once(to, pool, path, err) &&
           copy_once(to, pool, arena_format(pool, "%s-wal", path), err) &&
           copy_once(to, pool, arena_format(pool, "%s-journal", path), err);
}

bool verify_copy(const verify_redirection *to, const char *pattern, bool deep, error *err)
{
    arena pool = {0};
    glob_t matches = {0};
    bool ok = copy_path(to, &pool, pattern, deep, err);
    if (ok && access(pattern, F_OK) != 0 && glob(pattern, 0, NULL, &matches) == 0)
        for (size_t i = 0; ok && i < matches.gl_pathc; i++)
            ok = copy_once(to, &pool, matches.gl_pathv[i], err);
    globfree(&matches);
    arena_free(&pool);
    return ok;
}
