/* Whoever starts workers for a step's partitions, as `partition.launch` says. */
#pragma once

#include "engine/step.h"

/* All are called from one thread, while the partitions are open. Any may be NULL. */
typedef struct {
    /* `*handle` is for the other two, which are called only if this succeeded. */
    bool (*start)(step *owner, size_t unfinished, void **handle, error *err);
    /* At least once a second while partitions are unfinished. False fails the step. */
    bool (*poll)(void *handle, error *err);
    /* Once, however the wait has ended: ends what is left of the workers, and frees the handle. */
    void (*cancel)(void *handle);
} partition_launcher;

extern const partition_launcher slurm_launcher;

/* NULL if the coordinator runs partitions itself. */
const partition_launcher *partition_launcher_for(const step *owner);
