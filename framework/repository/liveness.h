/* Says which instances are running, through kernel locks that end with their process.
 *
 * Each instance has two bytes of a lock file, which stays empty and is never removed. They come
 * from the instance's random id, so a state file that was replaced shares none with the old one. */
#pragma once

#include "base/error.h"

typedef enum {
    LIVENESS_RUN,      /* held by the run alone, so it shows a kill at once */
    LIVENESS_PROGRAMS, /* shared with the supervisor of the run's programs, until they are killed */
} liveness_part;

/* Sets `*fd` to a descriptor that holds the instance's lock until it is closed, or to -1 if the
 * lock is held already, by this process or another. */
bool liveness_acquire(const char *lock_path, const char *random_id, liveness_part part, int *fd,
                      error *err);
/* Has such a descriptor hold one more lock, whose id is new. */
bool liveness_add(int fd, const char *random_id, liveness_part part, error *err);
/* Takes no lock and makes no file. */
bool liveness_probe(const char *lock_path, const char *random_id, liveness_part part, bool *alive,
                    error *err);
