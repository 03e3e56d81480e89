#include "io/tracked_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "io/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Writing out starts this early, so that a sync finds little left to do. */
#define WRITE_OUT_SIZE (4 * MIB)
/* A smaller output is not worth a thread, and stays in the cache for whoever reads it next. */
#define LARGE_OUTPUT (4 * MIB)

static const char *name_of(const batchrun_file *file)
{
    return file->role == FILE_STAGED ? file->wanted : file->path;
}

bool tracked_file_create(batchrun_file *file, unsigned mode, error *err)
{
    file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->fd < 0)
        return error_system(err, errno, "cannot write %s", name_of(file));
    fingerprint_start(&file->print, (fingerprint_mark){0});
    file->mark = fingerprint_now(&file->print);
    file->unsynced = file->unlisted = true;
    return true;
}

bool tracked_file_compare(batchrun_file *file, const char *path, bool whole, const atomic_int *stop,
                          bool *same, error *err)
{
    struct stat found;
    *same = false;
    if (stat(path, &found))
        return errno == ENOENT || error_system(err, errno, "cannot read %s", path);
    if (!S_ISREG(found.st_mode) || (whole && (uint64_t)found.st_size != file->mark.size))
        return true;
    byte_source *const source = source_open_file(path, NULL, err);
    fingerprint_start(&file->print, (fingerprint_mark){0});
    const bool ok = source && fingerprint_read(&file->print, source, file->mark.size, stop, err);
    source_close(source);
    *same = ok && fingerprint_matches(&file->print, file->mark);
    return ok;
}

bool tracked_file_cut_back(const batchrun_file *file, error *err)
{
    return truncate(file->path, (off_t)file->mark.size) == 0 ||
           error_system(err, errno, "cannot write %s", name_of(file));
}

bool tracked_file_reopen(batchrun_file *file, error *err)
{
    file->fd = open(file->path, O_RDWR | O_APPEND | O_CLOEXEC);
    file->sent = file->mark.size;
    file->unsynced = true; /* the cut */
    return file->fd >= 0 || error_system(err, errno, "cannot write %s", name_of(file));
}

bool tracked_file_append(batchrun_file *file, const void *data, size_t size, error *err)
{
    if (file->may_lag && !file->behind && file->mark.size >= LARGE_OUTPUT)
        file->behind = write_behind_start(file->fd, name_of(file), file->mark.size);
    if (!(file->behind ? write_behind_add(file->behind, data, size, err)
                       : file_write(file->fd, name_of(file), data, size, err)))
        return false;
    if (file->role == FILE_DIRECT) {
        file->mark.size += size;
        return true;
    }
    fingerprint_add(&file->print, data, size);
    file->mark = fingerprint_now(&file->print);
    file->unsynced = true;
    const uint64_t whole = file->mark.size - file->mark.size % WRITE_OUT_SIZE;
    if (whole > file->sent && !file->behind) {
        /* This waits for nothing, so it takes no error away from the sync. */
        sync_file_range(file->fd, (off_t)file->sent, (off_t)(whole - file->sent),
                        SYNC_FILE_RANGE_WRITE);
        file->sent = whole;
    }
    return true;
}

bool tracked_file_keep_open(batchrun_file *file)
{
    file->reading_fd = open(file->path, O_RDONLY | O_CLOEXEC);
    file->kept_open = file->reading_fd >= 0;
    return file->reading_fd >= 0;
}

/* Other files are opened for each read, so that any number of them need no descriptors. */
bool tracked_file_read(const batchrun_file *file, void *data, size_t size, uint64_t offset,
                       error *err)
{
    const int held = file->kept_open ? file->reading_fd : file->fd;
    const int fd = held >= 0 ? held : open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, errno, "cannot read %s", file->path);
    size_t got = 0;
    const bool ok = file_read_at(fd, file->path, data, size, offset, &got, err);
    if (fd != held)
        close(fd);
    if (!ok || got == size)
        return ok;
    error_set(err, ERROR_FATAL, "the work file %s has been cut short", file->path);
    return error_hint(err, "run the same command again, and the work will be redone");
}

bool tracked_file_sync(batchrun_file *file, error *err)
{
    if (atomic_exchange(&file->unsynced, false) &&
        !((!file->behind || write_behind_flush(file->behind, err)) &&
          file_sync(file->fd, name_of(file), err)))
        return false;
    if (!atomic_exchange(&file->unlisted, false))
        return true;
    arena pool = {0};
    const bool ok = folder_sync(path_folder(&pool, file->path), err);
    arena_free(&pool);
    return ok;
}

void tracked_file_close(batchrun_file *file)
{
    write_behind_stop(atomic_exchange(&file->behind, NULL));
    file_close(file->fd);
    file->fd = -1;
    if (atomic_exchange(&file->kept_open, false))
        close(file->reading_fd);
    fingerprint_free(&file->print);
}
