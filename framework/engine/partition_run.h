/* Runs one partition that has been taken, in the coordinator's process or in a worker's. */
#pragma once

#include "engine/step.h"
#include "repository/partitions.h"

typedef enum {
    PARTITION_COMPLETED,
    PARTITION_FAILED,  /* which its record says */
    PARTITION_LEFT,    /* unfinished, as after a stop; it is on offer again */
    PARTITION_REFUSED, /* untouched, since this process cannot run it as it was planned */
} partition_outcome;

/* Where the partition's step is to be found. */
typedef struct {
    const execution *run; /* of its job, with the stop flag, threads and share to use */
    size_t index;
    batchrun_slice checkpoint; /* the step's own, from after the planning */
} partition_origin;

/* Gives up the claim, whatever happens. `err` says why, unless it has completed. */
partition_outcome partition_run(const partition_origin *origin, const partition_claim *taken,
                                error *err);
