/* The folder of a worker's own, for instances whose work files travel through a store.
 *
 * Nobody else can see it, so the worker empties it. Desks are numbered, and a worker takes the
 * first whose lock is free: what a killed worker has left is removed by the next one on that
 * machine. */
#pragma once

#include "io/remote.h"
#include "repository/partitions.h"

/* Start with the first two members and zeros. */
typedef struct {
    const char *parent;
    remote_settings remote;
    arena pool;
    const char *path; /* NULL until it is first needed */
    int lock;
    uint64_t serves; /* stands for the step whose files are on it; 0 if it is empty */
} partition_desk;

/* Makes it ready for this partition. Files of the same step stay, and need not be fetched again. */
bool partition_desk_prepare(partition_desk *self, const partition_claim *taken, error *err);
/* What cannot be removed now is tried again at the next change. */
void partition_desk_empty(partition_desk *self);
/* Empties it and gives it up. */
void partition_desk_free(partition_desk *self);
