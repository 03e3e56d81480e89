/* What a launcher tells the workers that it starts. It travels in their environment, since other
 * users can read a command line, and the state's URL and the settings may hold secrets. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

struct step;

typedef struct {
    const char *state; /* NULL if this process was not launched */
    int64_t instance;
    const char *step;
    batchrun_list settings; /* name=value for what the repository is never told */
} partition_handover;

/* The variables for the workers of this step. */
batchrun_pairs partition_handover_give(arena *pool, const struct step *owner);
/* Moves them out of this process's environment, so that its own programs do not get them. Call it
 * before any thread is started. */
partition_handover partition_handover_take(arena *pool);
