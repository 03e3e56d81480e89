/* Fetches an object from some offset on, over several connections, for one reader in order. */
#pragma once

#include "io/remote.h"
#include "io/source.h"

typedef struct read_ahead read_ahead;

/* The bytes that it holds at most. */
size_t read_ahead_memory(const remote_settings *settings);
/* Has the use of the object and of `links`, one for each connection, until it is ended. NULL on
 * failure. */
read_ahead *read_ahead_start(const remote_settings *settings, const batchrun_source *source,
                             remote_link *links, const batchrun_object *object, uint64_t offset,
                             error *err);
/* Gives the next bytes that arrive within a tenth of a second. After all the bytes before a failure
 * it returns the link that failed, and otherwise NULL. */
const remote_link *read_ahead_take(read_ahead *self, char *data, size_t size, source_bytes *got);
/* Accepts NULL. */
void read_ahead_end(read_ahead *self);
