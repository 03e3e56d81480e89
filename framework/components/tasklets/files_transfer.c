/* A target appears whole, by a rename, and a source is removed only once its bytes are durable
 * under the target's name. A target that already holds the source's bytes is taken to be the work
 * of a killed run, so a repeat makes no second copy. */
#include "components/tasklets/files_transfer.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define PIECE_SIZE (256 * KIB)

typedef struct {
    const transfer *job;
    arena pool;
    error *err;
    struct stat source;
    const char *folder, *target;
    bool arrived; /* the target holds the source's bytes */
} passage;

bool transfer_identify(const char *path, uint64_t *identity, error *err)
{
    struct statx found;
    *identity = 0;
    if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &found))
        return errno == ENOENT || error_system(err, errno, "cannot read %s", path);
    if (!S_ISREG(found.stx_mode)) {
        error_set(err, ERROR_FATAL, "%s is not a regular file", path);
        return error_hint(err, "for the files in a folder, write a pattern such as inbox/*");
    }
    /* An inode's number is soon used again, so it takes a time as well. */
    const struct statx_timestamp time =
        found.stx_mask & STATX_BTIME ? found.stx_btime : found.stx_mtime;
    const uint64_t marks[] = {found.stx_ino, (uint64_t)time.tv_sec, time.tv_nsec};
    *identity = XXH3_64bits(marks, sizeof marks) | 1U;
    return true;
}

static bool open_for_reading(const passage *self, const char *path, int *fd)
{
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || error_system(self->err, errno, "cannot read %s", path);
}

static bool read_piece(const passage *self, int fd, const char *path, char *piece, uint64_t offset,
                       size_t *size)
{
    batchrun_context *const context = self->job->context;
    return context->host->stopping(context)
               ? error_stopped(self->err)
               : file_read_at(fd, path, piece, PIECE_SIZE, offset, size, self->err);
}

static bool compare_bytes(passage *self, int source, int target)
{
    arena pool = {0};
    char *const ours = arena_bytes(&pool, PIECE_SIZE);
    char *const theirs = arena_bytes(&pool, PIECE_SIZE);
    bool ok = true;
    self->arrived = true;
    for (size_t size = PIECE_SIZE, other = 0, at = 0; self->arrived && size == PIECE_SIZE;
         at += size) {
        ok = read_piece(self, source, self->job->source, ours, at, &size) &&
             read_piece(self, target, self->target, theirs, at, &other);
        self->arrived = ok && size == other && !memcmp(ours, theirs, size);
    }
    arena_free(&pool);
    return ok;
}

static bool compare_with_target(passage *self)
{
    int source = -1;
    int target = -1;
    const bool ok = open_for_reading(self, self->job->source, &source) &&
                    open_for_reading(self, self->target, &target) &&
                    compare_bytes(self, source, target) &&
                    (!self->arrived || file_sync(target, self->target, self->err));
    file_close(source);
    file_close(target);
    return ok;
}

/* orders.csv.gz becomes orders-2.csv.gz, which the same patterns still match. */
static const char *numbered_name(passage *self, unsigned number)
{
    const char *const path = self->job->target;
    const char *const extension = strchrnul(path_name(path) + 1, '.');
    return arena_format(&self->pool, "%.*s-%u%s", (int)(extension - path), path, number, extension);
}

static bool refuse_target(const passage *self, const char *problem)
{
    error_set(self->err, ERROR_FATAL, "cannot put %s at %s, which is %s", self->job->source,
              self->target, problem);
    return error_hint(self->err, "choose another `to`");
}

static bool choose_target(passage *self)
{
    for (unsigned number = 2;; self->target = numbered_name(self, number++)) {
        struct stat found;
        if (lstat(self->target, &found))
            return errno == ENOENT ||
                   error_system(self->err, errno, "cannot write %s", self->target);
        const bool link = S_ISLNK(found.st_mode);
        struct stat led_to;
        if (stat(self->target, &led_to) == 0 && led_to.st_dev == self->source.st_dev &&
            led_to.st_ino == self->source.st_ino)
            return refuse_target(self, "the same file");
        if (self->job->overwrite)
            return link || S_ISREG(found.st_mode) || refuse_target(self, "not a regular file");
        if (S_ISREG(found.st_mode) && found.st_size == self->source.st_size &&
            !compare_with_target(self))
            return false;
        if (self->arrived)
            return true;
    }
}

/* Returns 0 or an errno value. NFS cannot refuse to replace, and the name was free just now. */
static int rename_to_target(const passage *self, const char *from)
{
    const unsigned flags = self->job->overwrite ? 0 : RENAME_NOREPLACE;
    const bool renamed = renameat2(AT_FDCWD, from, AT_FDCWD, self->target, flags) == 0 ||
                         (errno == EINVAL && rename(from, self->target) == 0);
    return renamed ? 0 : errno;
}

static bool fail_to_rename(const passage *self, int code)
{
    return error_system(self->err, code, "cannot put %s at %s", self->job->source, self->target);
}

static bool copy_bytes(passage *self, int from, int to)
{
    char *const piece = arena_bytes(&self->pool, PIECE_SIZE);
    for (size_t size = PIECE_SIZE, at = 0; size == PIECE_SIZE; at += size)
        if (!read_piece(self, from, self->job->source, piece, at, &size) ||
            !file_write(to, self->target, piece, size, self->err))
            return false;
    /* Some file systems, such as FAT, keep no modes. */
    fchmod(to, self->source.st_mode & ACCESSPERMS);
    futimens(to, (struct timespec[]){self->source.st_atim, self->source.st_mtim});
    return file_sync(to, self->target, self->err);
}

static bool write_copy(passage *self, const char *path)
{
    int from = -1;
    if (!open_for_reading(self, self->job->source, &from))
        return false;
    const int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const bool ok = to >= 0 ? copy_bytes(self, from, to)
                            : error_system(self->err, errno, "cannot write %s", self->target);
    close(from);
    file_close(to);
    return ok;
}

static bool check_unchanged(const passage *self)
{
    const struct stat *const was = &self->source;
    struct stat now;
    if (stat(self->job->source, &now) == 0 && now.st_ino == was->st_ino &&
        now.st_size == was->st_size && now.st_mtim.tv_sec == was->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == was->st_mtim.tv_nsec)
        return true;
    error_set(self->err, ERROR_TRANSIENT, "%s changed while it was being copied",
              self->job->source);
    return error_hint(self->err, "put a step with `wait` before this one");
}

static bool copy_to_target(passage *self)
{
    const char *const staged = arena_format(&self->pool, "%s/.batchrun-%s.part", self->folder,
                                            self->job->context->run->id);
    int code = 0;
    if (file_remove(staged, self->err) && write_copy(self, staged) && check_unchanged(self)) {
        code = rename_to_target(self, staged);
        if (!code)
            return true;
    }
    unlink(staged);
    return code && fail_to_rename(self, code);
}

/* A symbolic link is not renamed, since from another folder it may lead nowhere. */
static bool carry(passage *self)
{
    const transfer *const job = self->job;
    struct stat found;
    if (job->move && !self->arrived && lstat(job->source, &found) == 0 && S_ISREG(found.st_mode)) {
        const int code = rename_to_target(self, job->source);
        if (code != EXDEV)
            return !code || fail_to_rename(self, code);
    }
    return (self->arrived || copy_to_target(self)) &&
           (!job->move || (folder_sync(self->folder, self->err) && check_unchanged(self) &&
                           file_remove(job->source, self->err)));
}

bool transfer_file(const transfer *job, error *err)
{
    passage self = {job, .err = err, .target = job->target};
    self.folder = path_folder(&self.pool, job->target);
    const bool ok = (stat(job->source, &self.source) == 0 ||
                     error_system(err, errno, "cannot read %s", job->source)) &&
                    folder_make(self.folder, 0777, err) && choose_target(&self) && carry(&self);
    arena_free(&self.pool);
    return ok;
}
