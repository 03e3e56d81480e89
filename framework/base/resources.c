#include "base/resources.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    char text[8 * KIB];
} kernel_file;

/* A file that cannot be read is empty. */
static char *read_file(kernel_file *into, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? 0 : read(fd, into->text, sizeof into->text - 1);
    if (fd >= 0)
        close(fd);
    into->text[size > 0 ? size : 0] = '\0';
    return into->text;
}

/* ---- Use ---- */

static int64_t cpu_time_of(int who)
{
    struct rusage used = {0};
    getrusage(who, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SECOND +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * (MILLISECOND / 1000);
}

static uint64_t size_after(const char *status, const char *label)
{
    const char *const found = strstr(status, label);
    return found ? strtoull(found + strlen(label), NULL, 10) * KIB : 0;
}

/* The peak that getrusage gives may be that of the program that started this one. */
static resource_use use_so_far(uint64_t *resident)
{
    kernel_file file;
    const char *const status = read_file(&file, "/proc/self/status");
    *resident = size_after(status, "\nVmRSS:");
    return (resource_use){cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN),
                          size_after(status, "\nVmHWM:")};
}

resource_meter resources_start(void)
{
    resource_meter meter;
    meter.before = use_so_far(&meter.most_seen);
    return meter;
}

/* The kernel's peak could be reset, but then `time` and the like would report too little. */
resource_use resources_read(resource_meter *meter)
{
    uint64_t resident = 0;
    const resource_use now = use_so_far(&resident);
    meter->most_seen = size_max(
        meter->most_seen, now.peak_memory > meter->before.peak_memory ? now.peak_memory : resident);
    return (resource_use){now.cpu_time - meter->before.cpu_time, meter->most_seen};
}

/* ---- Quotas ---- */

static unsigned lesser_quota(unsigned a, unsigned b)
{
    return !a || (b && b < a) ? b : a;
}

/* Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has two files, and -1. */
static unsigned quota_in(arena *pool, const char *folder, bool unified)
{
    kernel_file file;
    char *rest = NULL;
    const char *const name = unified ? "cpu.max" : "cpu.cfs_quota_us";
    const long long quota =
        strtoll(read_file(&file, arena_format(pool, "%s/%s", folder, name)), &rest, 10);
    if (quota <= 0)
        return 0;
    const long long period = strtoll(
        unified ? rest : read_file(&file, arena_format(pool, "%s/cpu.cfs_period_us", folder)), NULL,
        10);
    return period > 0 ? (unsigned)size_min((size_t)((quota - 1) / period + 1), UINT_MAX) : 0;
}

/* Every ancestor's quota holds too. In a container, the mount's root may be the group itself. */
static unsigned quota_of_group(arena *pool, const char *root, char *group, bool unified)
{
    unsigned least = 0;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        const char *const folder =
            arena_format(pool, "%s/sys/fs/cgroup%s%s", root, unified ? "" : "/cpu", group);
        least = lesser_quota(least, quota_in(pool, folder, unified));
    }
    return least;
}

unsigned resources_core_quota(const char *root)
{
    arena pool = {0};
    kernel_file file;
    unsigned least = 0;
    char *rest = read_file(&file, arena_format(&pool, "%s/proc/self/cgroup", root));
    for (char *line = NULL; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *const controllers = strsep(&line, ":");
        if (line && (!*controllers || strstr(arena_format(&pool, ",%s,", controllers), ",cpu,")))
            least = lesser_quota(least, quota_of_group(&pool, root, line, !*controllers));
    }
    arena_free(&pool);
    return least;
}
