/* Moving or copying one file, so that doing it again after a kill does no harm. Paths
 * are absolute. The caller syncs the folders afterwards. */
#pragma once

#include "base/error.h"

#include <batchrun/plugin.h>

typedef struct {
    const char *source, *target;
    bool move;
    /* Otherwise a different file at the target stays, and this one gets a number in its name. */
    bool overwrite;
    batchrun_context *context; /* for the run's id, and to learn of a stop */
} transfer;

bool transfer_file(const transfer *job, error *err);

/* Sets `*identity` to a number that tells the file from one that takes its name later, and is the
 * same while it grows; to 0 if there is none. Fails unless it is a regular file. */
bool transfer_identify(const char *path, uint64_t *identity, error *err);
