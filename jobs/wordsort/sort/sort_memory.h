/* The large allocation of a sort component. */
#pragma once

#include "base/memory.h"

#include <batchrun/plugin.h>

#include <errno.h>
#include <string.h>

/* Maps a region, or reports why it cannot and returns NULL. */
static inline void *sort_memory_map(batchrun_context *context, size_t size)
{
    void *const region = region_map(size);
    if (!region)
        context->host->fail(context, BATCHRUN_FATAL, "set a lower `memory` and run again",
                            "cannot reserve %zu MiB for sorting: %s", size / MIB, strerror(errno));
    return region;
}
