/* An output only grows, so a tasklet keeps each attempt's bytes in a work file first. */
#pragma once

#include "base/memory.h"

#include <batchrun/plugin.h>

/* Adds the whole of a work file to another file. */
static inline bool tasklet_copy(batchrun_context *context, batchrun_file *from, batchrun_file *to)
{
    const batchrun_host *const host = context->host;
    const uint64_t total = host->file_size(from);
    char bytes[64 * KIB];
    for (uint64_t at = 0; at < total; at += sizeof bytes) {
        const size_t size = size_min(sizeof bytes, total - at);
        if (!host->read_at(context, from, bytes, size, at) ||
            !host->append(context, to, bytes, size))
            return false;
    }
    return true;
}
