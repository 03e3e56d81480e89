/* From the errors of base/ to the host's. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#include <batchrun/plugin.h>

/* Passes an error on to the host, in its class, and returns false. */
static inline bool component_fail(batchrun_context *context, const error *err)
{
    const batchrun_error_class class = err->class == ERROR_TRANSIENT ? BATCHRUN_TRANSIENT
                                       : err->class == ERROR_USAGE   ? BATCHRUN_BAD_OPTION
                                       : err->class == ERROR_UNDONE  ? BATCHRUN_UNDONE
                                       : err->class == ERROR_STOPPED ? BATCHRUN_STOPPED
                                                                     : BATCHRUN_FATAL;
    return context->host->fail(context, class, err->hint[0] ? err->hint : NULL, "%s", err->message);
}

/* The host's may_hold, cheap enough to be asked before each record is added to `held`. */
static inline bool component_may_add(batchrun_context *context, const buffer *held)
{
    return held->size < 4 * MIB || context->host->may_hold(context, held->size);
}
