/* Preloaded into batchrun, stops it before each sync and before each call that takes a name away,
 * so that support/power_record.c can look at its files. The file POWER_NOTE then says why:
 *
 *   INODE ADDRESS...   what is about to be synced, or 0; and the callers, within the program
 *
 * The sync itself is left out, since only the test's model of the disk needs to know of it. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { MOST_FRAMES = 32, CALLERS = 4 };

static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

static void name_callers(FILE *note)
{
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    for (int i = 0, named = 0; i < count && named < CALLERS; i++) {
        Dl_info symbol;
        struct link_map *object = NULL;
        if (dladdr1(frames[i], &symbol, (void **)&object, RTLD_DL_LINKMAP) && !*object->l_name)
            named += fprintf(note, " %jx", (uintmax_t)frames[i] - object->l_addr - 1) > 0;
    }
}

static void stop(ino_t synced)
{
    pthread_mutex_lock(&one_at_a_time);
    FILE *const note = fopen(getenv("POWER_NOTE") ?: "", "we");
    if (!note)
        abort();
    fprintf(note, "%ju", (uintmax_t)synced);
    name_callers(note);
    fclose(note);
    raise(SIGSTOP);
    pthread_mutex_unlock(&one_at_a_time);
}

int fsync(int fd)
{
    struct stat found;
    if (fstat(fd, &found))
        return -1;
    stop(found.st_ino);
    return 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int rename(const char *old, const char *new)
{
    stop(0);
    return REAL(rename)(old, new);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    stop(0);
    return REAL(renameat2)(oldfd, old, newfd, new, flags);
}

int unlink(const char *name)
{
    stop(0);
    return REAL(unlink)(name);
}

int rmdir(const char *path)
{
    stop(0);
    return REAL(rmdir)(path);
}
