#include "schedule/events.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* An editor saves a file in several steps. */
#define SETTLING_TIME (100 * MILLISECOND)
#define LONGEST_SLEEP (86400 * SECOND)
#define FOLDER_EVENTS (IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_ATTRIB)

/* Folders are watched, since saving often replaces the file, or a symbolic link on the way to it.
 */
static bool watch_folders(const event_sources *sources)
{
    arena pool = {0};
    char *const target = realpath(sources->path, NULL);
    if (target)
        inotify_add_watch(sources->changes, path_folder(&pool, target), FOLDER_EVENTS);
    const bool watched =
        inotify_add_watch(sources->changes, path_folder(&pool, sources->path), FOLDER_EVENTS) >= 0;
    free(target);
    arena_free(&pool);
    return watched;
}

static bool note_change(event_sources *sources)
{
    const struct stat old = sources->known;
    struct stat *const now = &sources->known;
    return stat(sources->path, now) == 0 &&
           (now->st_ino != old.st_ino || now->st_size != old.st_size ||
            now->st_ctim.tv_sec != old.st_ctim.tv_sec ||
            now->st_ctim.tv_nsec != old.st_ctim.tv_nsec);
}

bool events_open(event_sources *sources, const char *path, error *err)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGCHLD);
    if (path)
        sigaddset(&wanted, SIGHUP);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    *sources = (event_sources){.signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK),
                               .timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC),
                               .changes = -1,
                               .path = path};
    if (sources->signals < 0 || sources->timer < 0)
        return error_system(err, errno, "cannot wait for signals and the clock");
    if (!path)
        return true;
    sources->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    /* If the folder is missing, reading the file will say so. */
    if (sources->changes < 0 || (!watch_folders(sources) && errno != ENOENT)) {
        error_system(err, errno, "cannot watch %s for changes", path);
        return error_hint(err, "check that its folder can be read, and the limits in "
                               "/proc/sys/fs/inotify");
    }
    note_change(sources);
    return true;
}

/* The timer follows the wall clock through a suspend, and also fires if that clock is set. */
static void set_timer(const event_sources *sources, int64_t until)
{
    const int64_t now = clock_calendar_now();
    const int64_t wall = clock_wall() + (until < now + LONGEST_SLEEP ? until - now : LONGEST_SLEEP);
    const struct itimerspec expiry = {.it_value = {wall / SECOND, wall % SECOND}};
    timerfd_settime(sources->timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &expiry, NULL);
}

static void read_signals(const event_sources *sources, events *found)
{
    struct signalfd_siginfo caught;
    while (read(sources->signals, &caught, sizeof caught) > 0)
        if (caught.ssi_signo == SIGHUP)
            found->reload = true;
        else if (caught.ssi_signo != SIGCHLD)
            found->stop = (int)caught.ssi_signo;
}

static void read_changes(event_sources *sources)
{
    char unread[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    if (read(sources->changes, unread, sizeof unread) > 0 && note_change(sources))
        sources->reload_at = clock_steady() + SETTLING_TIME;
}

events events_wait(event_sources *sources, int64_t until)
{
    struct pollfd watched[] = {{.fd = sources->changes, .events = POLLIN},
                               {.fd = sources->signals, .events = POLLIN},
                               {.fd = sources->timer, .events = POLLIN}};
    set_timer(sources, until);
    poll(watched, COUNT_OF(watched), sources->reload_at ? SETTLING_TIME / MILLISECOND : -1);
    if (watched[0].revents)
        read_changes(sources);
    events found = {.reload = sources->reload_at && clock_steady() >= sources->reload_at};
    read_signals(sources, &found);
    if (found.reload) {
        sources->reload_at = 0;
        watch_folders(sources);
    }
    return found;
}

void events_close(event_sources *sources)
{
    file_close(sources->signals);
    file_close(sources->timer);
    file_close(sources->changes);
}
