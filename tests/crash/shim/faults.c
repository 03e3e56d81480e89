/* Preloaded into batchrun, spoils its Nth call that changes a file. support/fault.h drives it.
 *
 *   FAULT_AT     N, from 1; without it nothing is spoiled
 *   FAULT_KIND   what happens; see support/fault.h
 *   FAULT_CALL   count only write, sync, truncate, rename or unlink; or send, which is not
 *                counted otherwise
 *   FAULT_PATH   count only calls on paths that match this shell pattern
 *   FAULT_BRIEF  if 1, writes in a row to one SQLite database or journal count as one call
 *   FAULT_MARK   a folder to make when the fault strikes
 *
 * A sync that is not spoiled does nothing. A kill leaves the page cache whole, so no outcome here
 * depends on it, and thousands of runs would otherwise wait for the disk. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static atomic_long calls;

static bool kind_is(const char *kind)
{
    return strcmp(getenv("FAULT_KIND") ?: "", kind) == 0;
}

static bool continues_pages(const char *call, const char *path)
{
    static _Thread_local char previous[PATH_MAX];
    const bool is_page = !strcmp(call, "write") && !fnmatch("*.db?(-journal)", path, FNM_EXTMATCH);
    const bool continues = is_page && !strcmp(previous, path);
    snprintf(previous, sizeof previous, "%s", is_page ? path : "");
    return continues;
}

static bool strikes(const char *call, const char *path)
{
    const char *const at = getenv("FAULT_AT");
    if (!at || strcmp(program_invocation_short_name, "batchrun") ||
        strcmp(getenv("FAULT_CALL") ?: call, call) || fnmatch(getenv("FAULT_PATH") ?: "*", path, 0))
        return false;
    const long wanted = strtol(at, NULL, 10);
    if (!strcmp(getenv("FAULT_BRIEF") ?: "", "1") && continues_pages(call, path))
        return calls >= wanted && kind_is("full");
    const long number = ++calls;
    if (number == wanted)
        mkdir(getenv("FAULT_MARK") ?: "", 0777);
    return number == wanted || (number > wanted && kind_is("full") && !strcmp(call, "write"));
}

/* Pipes, terminals and the standard streams are left alone. */
static bool strikes_descriptor(const char *call, int fd)
{
    struct stat found;
    if (fd <= STDERR_FILENO || fstat(fd, &found) ||
        !(S_ISREG(found.st_mode) || S_ISDIR(found.st_mode)))
        return false;
    char link[64], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strikes(call, path);
}

/* Returns whether the call is to fail, with errno set. */
static bool spoil(void)
{
    if (kind_is("kill"))
        raise(SIGKILL);
    if (kind_is("pause"))
        raise(SIGSTOP);
    errno = kind_is("full") ? ENOSPC : kind_is("eintr") ? EINTR : EIO;
    return kind_is("full") || kind_is("eio") || kind_is("eintr");
}

/* A negative offset means the descriptor's position. */
static ssize_t put(int fd, const void *data, size_t size, off64_t offset)
{
    return offset < 0 ? REAL(write)(fd, data, size) : REAL(pwrite64)(fd, data, size, offset);
}

static ssize_t faulty_write(int fd, const void *data, size_t size, off64_t offset)
{
    if (!strikes_descriptor("write", fd))
        return put(fd, data, size, offset);
    const bool cut = kind_is("kill") || kind_is("short");
    const ssize_t half = cut ? put(fd, data, (size + 1) / 2, offset) : 0;
    if (spoil())
        return -1;
    return cut ? half : put(fd, data, size, offset);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return faulty_write(fd, buf, n, -1);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return faulty_write(fd, buf, n, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return faulty_write(fd, buf, n, offset);
}

/* The fault comes once the bytes have gone, since the server then acts on them unheard. */
ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    const ssize_t sent = REAL(send)(fd, buf, n, flags);
    if (getenv("FAULT_CALL") && strikes("send", "") && spoil())
        shutdown(fd, SHUT_RDWR);
    return sent;
}

int fsync(int fd)
{
    return strikes_descriptor("sync", fd) && spoil() ? -1 : 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int ftruncate64(int fd, off64_t length)
{
    return strikes_descriptor("truncate", fd) && spoil() ? -1 : REAL(ftruncate64)(fd, length);
}

int ftruncate(int fd, off_t length)
{
    return ftruncate64(fd, length);
}

int truncate(const char *file, off_t length)
{
    return strikes("truncate", file) && spoil() ? -1 : REAL(truncate)(file, length);
}

int rename(const char *old, const char *new)
{
    return strikes("rename", new) && spoil() ? -1 : REAL(rename)(old, new);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    return strikes("rename", new) && spoil() ? -1 : REAL(renameat2)(oldfd, old, newfd, new, flags);
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    return strikes("rename", new) && spoil() ? -1 : REAL(renameat)(oldfd, old, newfd, new);
}

int unlink(const char *name)
{
    return strikes("unlink", name) && spoil() ? -1 : REAL(unlink)(name);
}

int unlinkat(int fd, const char *name, int flag)
{
    return strikes("unlink", name) && spoil() ? -1 : REAL(unlinkat)(fd, name, flag);
}
