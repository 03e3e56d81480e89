/* Says which instances are running, through kernel locks that end with their process.
 *
 * Each instance has one byte of a lock file, which stays empty and is never removed. The byte comes
 * from the instance's random id, so a state file that was replaced shares none with the old one. */
#pragma once

#include "base/error.h"

/* Sets `*fd` to a descriptor that holds the instance's lock until it is closed, or to -1 if the
 * lock is held already, by this process or another. */
bool liveness_acquire(const char *lock_path, const char *random_id, int *fd, error *err);
/* Takes no lock and makes no file. */
bool liveness_probe(const char *lock_path, const char *random_id, bool *alive, error *err);
