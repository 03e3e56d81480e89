/* What a URL names, as a source of bytes. */
#pragma once

#include "io/remote.h"
#include "io/source.h"

/* Connections that last from one object to the next. Start with zeros. */
typedef struct {
    remote_link *links;
    size_t count;
    bool missing; /* the last object could not be opened because it is not there */
} remote_pool;

/* Sizes the read-ahead for a step with this much memory, and returns all that reading the URLs
 * among `paths` will take. */
size_t remote_source_plan(remote_settings *settings, batchrun_list paths, size_t memory);
/* Gives a stream that is pinned to the object's present version, and `jumps` if it has one. The
 * arguments must outlive it, and a pool serves one at a time. NULL on failure. */
byte_source *remote_source_open(remote_pool *pool, const remote_settings *settings, const char *url,
                                error *err);
void remote_pool_close(remote_pool *pool);
