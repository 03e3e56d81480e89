/* Where each partition of a step starts and ends. */
#pragma once

#include "engine/step.h"

/* What the repository stores as a partition's plan. */
typedef struct {
    uint64_t nonce; /* tells this planning from any other */
    size_t count;
    /* By files: these are its whole input. Otherwise there are none. */
    batchrun_list files;
    uint64_t listing; /* a hash of the names of all the step's files */
    /* By ranges: */
    input_position start, end;   /* the last has no end */
    batchrun_slice reader_state; /* at its start; by keys too */
} partition_part;

/* False if it is damaged. It points into `packed` and the arena. */
bool partition_part_unpack(arena *pool, batchrun_slice packed, partition_part *part);

/* For a coordinator: replaces the step's partitions by new ones, which are closed. There may be
 * fewer than were asked for. By ranges it reads the input up to the start of the last, which
 * becomes the step's position. */
bool partition_plan_make(step *self, error *err);
/* The `listing` of the files that the step's paths name now. */
bool partition_plan_listing(step *self, uint64_t *listing, error *err);
