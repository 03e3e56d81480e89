/* A storage in memory for one queue, whatever its name, of one process.
 *
 * None of its operations fails, so it keeps no way to undo a transaction. It has no marks and no
 * watch, and every owner counts as alive. */
#pragma once

#include "queue/storage.h"

/* Release it with its `close`. */
queue_storage *queue_memory_storage_new(void);
