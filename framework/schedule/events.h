/* All that wakes a scheduler: signals, the clock, and changes to its job file. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    int signals, timer, changes; /* descriptors, or -1 */
    const char *path;            /* the job file, or NULL */
    struct stat known;           /* as it was when it was last to be read */
    int64_t reload_at;           /* on the steady clock; or 0 */
} event_sources;

typedef struct {
    int stop; /* the number of a signal that asks for it, or 0 */
    bool reload;
} events;

/* Blocks SIGINT, SIGTERM and SIGCHLD for good, so the process must have no other thread. If `path`
 * is not NULL, it is watched, and SIGHUP asks for a reload too. It is absolute, and borrowed. */
bool events_open(event_sources *sources, const char *path, error *err);
/* Waits for an event, the end of a child process, a change of the clock or the instant `until`,
 * which is as from `clock_calendar_now` and may be NEVER. It may return early. */
events events_wait(event_sources *sources, int64_t until);
/* Accepts sources that failed to open. */
void events_close(event_sources *sources);
