/* Queues in a SQLite file beside the state file, so that they hold up no job's checkpoints. */
#pragma once

#include "queue/storage.h"
#include "repository/repository.h"

typedef struct {
    char text[16];
} queue_owner_id;

/* `state` is the state file's absolute path. Unless `create` is set, `*storage` is
 * NULL if nothing has ever been queued there. */
bool queue_storage_open(const char *state, bool create, queue_storage **storage, error *err);
/* The same, but a URL is opened by `server`. */
bool queue_storage_open_at(const state_server *server, const char *state, bool create,
                           queue_storage **storage, error *err);
/* Makes the last commit durable, in case its process was killed before it could. For whoever acts
 * on what it reads there, and may commit nothing itself. */
bool queue_storage_settle(const char *state, error *err);
/* Accepts NULL. */
void queue_storage_close(queue_storage *storage);

int64_t queue_owner_new(void);
/* The owner is alive while the lock of this name is held: see repository/liveness.h. */
queue_owner_id queue_owner_lock(int64_t owner);
