#include "io/output.h"

#include "base/file.h"
#include "base/path.h"
#include "base/url.h"
#include "io/compression.h"
#include "io/paths.h"
#include "io/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40

/* /dev/stdout and its kin lead to whatever a descriptor is, which we must not replace. */
static bool names_descriptor(const char *path)
{
    return !strncmp(path, "/dev/fd/", 8) || !strncmp(path, "/proc/", 6);
}

/* Unlike realpath, this follows a link whose target does not exist yet. */
static const char *follow_links(arena *pool, const char *path)
{
    char link[PATH_MAX];
    for (int i = 0; i < MOST_LINKS && !names_descriptor(path); i++) {
        const ssize_t size = readlink(path, link, sizeof link - 1);
        if (size < 0)
            break;
        link[size] = '\0';
        path = path_absolute(pool, path_folder(pool, path), link);
    }
    return path;
}

static bool open_direct(batchrun_file *file, bool standard, error *err)
{
    file->role = FILE_DIRECT;
    file->path = standard ? "standard output" : file->wanted;
    file->fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(file->wanted, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    return file->fd >= 0 || error_system(err, errno, "cannot write %s", file->path);
}

static bool open_staged(batchrun_file *file, arena *pool, const work_folder *folder, bool replaces,
                        error *err)
{
    file->role = FILE_STAGED;
    file->path = work_folder_staging_path(pool, folder, file->target, file->entry);
    const char *const link = path_absolute(pool, folder->path, file->entry);
    /* They exist if the step is being run a second time. */
    (void)unlink(file->path);
    (void)unlink(link);
    return folder_make(path_folder(pool, file->target), 0777, err) &&
           work_folder_make(folder, err) &&
           (symlink(file->path, link) == 0 || error_system(err, errno, "cannot make %s", link)) &&
           tracked_file_create(file, replaces ? 0600 : 0666, err);
}

static bool open_upload(batchrun_file *file, arena *pool, const work_folder *folder, error *err)
{
    file->role = FILE_STAGED;
    file->target = file->wanted;
    file->path = work_folder_staging_path(pool, folder, file->target, file->entry);
    (void)unlink(file->path);
    return work_folder_make(folder, err) && tracked_file_create(file, 0600, err);
}

bool output_begin(batchrun_file *file, arena *pool, const work_folder *folder,
                  batchrun_list protected, const remote_settings *remote, error *err)
{
    if (!compression_check_name(url_shown(pool, file->wanted), err))
        return false;
    if (url_is(file->wanted) && !*path_name(file->wanted)) {
        error_set(err, ERROR_FATAL, "cannot write %s: it names no object",
                  url_shown(pool, file->wanted));
        return error_hint(err, "add a name after the last slash, such as report.csv");
    }
    if (url_is(file->wanted))
        return upload_check(remote, file->wanted, err) && open_upload(file, pool, folder, err);
    if (!strcmp(file->wanted, "-") || !strcmp(file->wanted, "/dev/stdout"))
        return open_direct(file, true, err);
    file->target = follow_links(pool, file->wanted);
    struct stat found;
    const bool exists = stat(file->target, &found) == 0;
    if (!exists && errno != ENOENT)
        return error_system(err, errno, "cannot write %s", file->wanted);
    if (!*path_name(file->target))
        return error_system(err, EISDIR, "cannot write %s", file->wanted);
    if (!paths_check_unprotected(file->target, protected, err))
        return false;
    if (names_descriptor(file->target) || (exists && !S_ISREG(found.st_mode)))
        return open_direct(file, false, err);
    return open_staged(file, pool, folder, exists, err);
}

static bool copy_start(const batchrun_file *from, int to, error *err)
{
    const int source = open(from->path, O_RDONLY | O_CLOEXEC);
    uint64_t left = from->mark.size;
    ssize_t count = source < 0 ? -1 : 1;
    while (left && count > 0 &&
           (count = sendfile(to, source, NULL, left < INT_MAX ? left : INT_MAX)) > 0)
        left -= (uint64_t)count;
    const bool ok = !left || error_system(err, count ? errno : EIO, "cannot copy %s", from->path);
    file_close(source);
    return ok;
}

bool output_move(batchrun_file *file, arena *pool, const work_folder *folder, const char *entry,
                 error *err)
{
    batchrun_file copy = {.entry = entry, .wanted = file->wanted, .target = file->target, .fd = -1};
    bool ok = url_is(copy.target)
                  ? open_upload(&copy, pool, folder, err)
                  : open_staged(&copy, pool, folder, access(copy.target, F_OK) == 0, err);
    ok = ok && copy_start(file, copy.fd, err) && tracked_file_sync(&copy, err);
    tracked_file_close(&copy);
    if (ok) {
        file->inherited = file->inherited ?: file->entry;
        file->entry = entry;
        file->path = copy.path;
    }
    return ok;
}

bool output_exists(const batchrun_file *file, const remote_settings *remote, bool *exists,
                   error *err)
{
    if (url_is(file->target))
        return remote_exists(remote, file->target, exists, err);
    struct stat found;
    *exists = stat(file->target, &found) == 0 && S_ISREG(found.st_mode);
    return true;
}

bool output_inherit_mode(batchrun_file *file, error *err)
{
    struct stat old;
    if (stat(file->target, &old))
        return true;
    /* If the group cannot be kept, what it was allowed must not pass to ours. */
    if (chown(file->path, old.st_uid, old.st_gid) && chown(file->path, (uid_t)-1, old.st_gid))
        old.st_mode &= ~(mode_t)S_IRWXG | (old.st_mode & S_IRWXO) << 3;
    file->unsynced = file->fd >= 0;
    return chmod(file->path, old.st_mode & ACCESSPERMS) == 0 ||
           error_system(err, errno, "cannot set the mode of %s", file->wanted);
}

bool output_publish(const batchrun_file *file, const work_folder *folder,
                    const remote_settings *remote, error *err)
{
    struct stat found;
    if (file->role == FILE_STAGED && url_is(file->target))
        return upload_publish(remote, folder, file, err);
    if (file->role == FILE_WITHDRAWN)
        return stat(file->target, &found) || !S_ISREG(found.st_mode) || unlink(file->target) == 0 ||
               error_system(err, errno, "cannot remove %s", file->target);
    return rename(file->path, file->target) == 0 ||
           (errno == ENOENT && access(file->target, F_OK) == 0) ||
           error_system(err, errno, "cannot replace %s", file->wanted);
}
