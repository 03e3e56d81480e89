#include "base/file.h"

#include "base/path.h"
#include "base/url.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read_at(int fd, const char *path, void *data, size_t size, uint64_t offset, size_t *got,
                  error *err)
{
    for (*got = 0; *got < size;) {
        const ssize_t count = pread(fd, (char *)data + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return error_system(err, errno, "cannot read %s", path);
    }
    return true;
}

bool file_write(int fd, const char *path, const void *data, size_t size, error *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(fd, (const char *)data + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", path);
    }
    return true;
}

bool file_sync(int fd, const char *path, error *err)
{
    return fsync(fd) == 0 || error_system(err, errno, "cannot sync %s", path);
}

bool file_remove(const char *path, error *err)
{
    return unlink(path) == 0 || errno == ENOENT || errno == ENOTDIR ||
           error_system(err, errno, "cannot remove %s", path);
}

void file_close(int fd)
{
    if (fd >= 0)
        close(fd);
}

bool folder_sync(const char *path, error *err)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) /* A drop folder may be written but not read; nobody can sync its names. */
        return errno == EACCES || error_system(err, errno, "cannot open the folder %s", path);
    const bool synced = file_sync(fd, path, err);
    close(fd);
    return synced;
}

/* Reads little, since a folder of any size may be asked once for each file that it gets. */
static bool is_empty(int folder)
{
    struct dirent64 entries[2]; /* room for ".", ".." and any other name */
    const ssize_t size = getdents64(folder, entries, sizeof entries);
    for (ssize_t at = 0; at < size;) {
        const struct dirent64 *const entry = (const void *)((const char *)entries + at);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return false;
        at += entry->d_reclen;
    }
    return true;
}

/* A run may have been killed between making a folder and syncing its name. Such a folder is still
 * empty, and is no mount point. */
static bool sync_name_if_new(const char *path, dev_t device, error *err)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return true;
    struct stat parent;
    const bool is_new =
        is_empty(fd) && fstatat(fd, "..", &parent, 0) == 0 && parent.st_dev == device;
    close(fd);
    arena pool = {0};
    const bool ok = !is_new || folder_sync(arena_format(&pool, "%s/..", path), err);
    arena_free(&pool);
    return ok;
}

bool folder_make(const char *path, mode_t mode, error *err)
{
    struct stat found;
    if (url_is(path)) {
        error_set(err, ERROR_FATAL, "a URL stands where the path of a local file is needed");
        return error_hint(err, "only readers and outputs take URLs");
    }
    if (stat(path, &found) == 0)
        return S_ISDIR(found.st_mode) ? sync_name_if_new(path, found.st_dev, err)
                                      : error_system(err, ENOTDIR, "cannot use %s", path);
    if (errno != ENOENT)
        return error_system(err, errno, "cannot use the folder %s", path);
    arena pool = {0};
    const char *const parent = path_folder(&pool, path);
    const bool made = folder_make(parent, 0777, err) &&
                      (mkdir(path, mode) == 0 || errno == EEXIST ||
                       error_system(err, errno, "cannot make the folder %s", path)) &&
                      folder_sync(parent, err);
    arena_free(&pool);
    return made;
}
