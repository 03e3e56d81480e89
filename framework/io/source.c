#include "io/source.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define STREAM_WAIT (100 * MILLISECOND)
/* Some file systems keep times to two seconds. */
#define TIME_GRAIN (2 * SECOND)

typedef struct {
    byte_source base;
    int fd;
    uint64_t start; /* standard input may be a file that was partly read before us */
    bool ended;
    source_version first;     /* as `size` was found; it answers the first question */
    const char *spool_folder; /* NULL when no more is to be kept */
    int spool;
    uint64_t spooled;
} file_source;

static bool read_file(file_source *file, char *data, size_t size, uint64_t offset,
                      source_bytes *got, error *err)
{
    const uint64_t left = offset < file->base.size ? file->base.size - offset : 0;
    const size_t wanted = size_min(size, left);
    if (!file_read_at(file->fd, file->base.name, data, wanted, file->start + offset, &got->size,
                      err))
        return false;
    got->ended = wanted == left;
    if (got->size == wanted)
        return true;
    error_set(err, ERROR_FATAL, "%s shrank while it was being read", file->base.name);
    return error_hint(err, "run the same command again once nothing writes to it");
}

static bool read_arrivals(file_source *file, char *data, size_t size, size_t *got, error *err)
{
    const int64_t until = clock_steady() + STREAM_WAIT;
    for (int64_t left = STREAM_WAIT; left > 0 && *got < size && !file->ended;
         left = until - clock_steady()) {
        struct pollfd readable = {.fd = file->fd, .events = POLLIN};
        if (poll(&readable, 1, (int)(left / MILLISECOND) + 1) <= 0)
            break;
        const ssize_t count = read(file->fd, data + *got, size - *got);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return error_system(err, errno, "cannot read %s", file->base.name);
        *got += count > 0 ? (size_t)count : 0;
        file->ended = count == 0;
    }
    return true;
}

static bool open_spool(file_source *file, error *err)
{
    char path[4096 + 16];
    (void)snprintf(path, sizeof path, "%s/spool-XXXXXX", file->spool_folder);
    if (!folder_make(file->spool_folder, 0700, err))
        return false;
    file->spool = mkostemp(path, O_CLOEXEC);
    return (file->spool >= 0 && unlink(path) == 0) ||
           error_system(err, errno, "cannot make %s", path);
}

static bool read_stream(file_source *file, char *data, size_t size, uint64_t offset,
                        source_bytes *got, error *err)
{
    *got = (source_bytes){0};
    if (offset < file->spooled) {
        file->spool_folder = NULL;
        return file_read_at(file->spool, file->base.name, data, size, offset, &got->size, err);
    }
    if (!read_arrivals(file, data, size, &got->size, err))
        return false;
    got->ended = file->ended;
    if (!file->spool_folder)
        return true;
    file->spooled += got->size;
    return (file->spool >= 0 || open_spool(file, err)) &&
           file_write(file->spool, file->spool_folder, data, got->size, err);
}

static bool read_source(byte_source *source, char *data, size_t size, uint64_t offset,
                        source_bytes *got, error *err)
{
    return (source->seekable ? read_file : read_stream)((file_source *)source, data, size, offset,
                                                        got, err);
}

/* The device is left out, since each machine numbers a shared file system in its own way. */
source_version source_version_of(const struct stat *found, uint64_t start)
{
    const int64_t changed = found->st_ctim.tv_sec * SECOND + found->st_ctim.tv_nsec;
    const uint64_t facts[] = {found->st_ino, (uint64_t)found->st_size, (uint64_t)changed, start,
                              (uint64_t)found->st_mtim.tv_sec};
    return (source_version){XXH3_64bits(facts, sizeof facts) | 1,
                            clock_wall() - changed > TIME_GRAIN};
}

static source_version version_of(byte_source *source)
{
    file_source *const file = (file_source *)source;
    const source_version first = file->first;
    file->first.value = 0;
    if (first.value)
        return first;
    struct stat found;
    if (!source->seekable || fstat(file->fd, &found))
        return (source_version){0};
    return source_version_of(&found, file->start);
}

void source_file_forget(byte_source *source)
{
    file_source *const file = (file_source *)source;
    file_close(file->spool);
    file->spool = -1;
    file->spool_folder = NULL;
    file->spooled = 0;
}

static void close_source(byte_source *source)
{
    source_file_forget(source);
    close(((file_source *)source)->fd);
    free(source);
}

static const source_operations operations = {read_source, version_of, close_source};

/* The files of /proc and /sys have no blocks, and a size that says nothing of their content. */
static bool has_true_size(const struct stat *found)
{
    return S_ISREG(found->st_mode) && (found->st_blocks > 0 || found->st_size > getpagesize());
}

byte_source *source_open_file(const char *path, const char *spool_folder, error *err)
{
    const bool standard = !strcmp(path, "-");
    const char *const name = standard ? "standard input" : path;
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer and ignore a stop. */
    const int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat found = {0};
    const int code = fd < 0 || fstat(fd, &found) ? errno : S_ISDIR(found.st_mode) ? EISDIR : 0;
    if (fd < 0 || code) {
        error_system(err, code, "cannot read %s", name);
        file_close(fd);
        return NULL;
    }
    file_source *const file = memory_zeroed(1, sizeof *file);
    *file = (file_source){.base = {.operations = &operations, .name = name}, .fd = fd, .spool = -1};
    if (has_true_size(&found)) {
        file->start =
            standard ? size_min((size_t)lseek(fd, 0, SEEK_CUR), (size_t)found.st_size) : 0;
        file->base.seekable = true;
        file->first = source_version_of(&found, file->start);
        file->base.size = (uint64_t)found.st_size - file->start;
    } else {
        file->base.fleeting = standard || !S_ISREG(found.st_mode);
        file->spool_folder = file->base.fleeting ? spool_folder : NULL;
        /* A wider pipe lets its writer run while we work. It is only a wish. */
        if (S_ISFIFO(found.st_mode))
            fcntl(fd, F_SETPIPE_SZ, (int)MIB);
    }
    return &file->base;
}
