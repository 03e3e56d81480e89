/* The partitions of running steps. They belong to an instance, not to an execution, because workers
 * outlive the run that planned them.
 *
 * A partition is on offer while it is open, its instance is STARTED and has not been asked to stop,
 * and it is PENDING or its holder is dead. Whoever takes it gets a claim, with a new token. For
 * such a claim, `repository_checkpoint` saves the record, if one is given, as the partition's, and
 * refuses an old token; `repository_stop_requested` is true once the token is old, the partition is
 * closed or gone, or the instance is stopping or no longer STARTED. Saving a step as PENDING,
 * inheriting it as forgotten, or finishing its instance drops its partitions. */
#pragma once

#include "base/clock.h"
#include "repository/repository.h"

/* How soon to look again at a partition that another holds. */
#define PARTITION_HOLDER_CHECK SECOND

typedef struct partition_record {
    int64_t number; /* from 0 */
    batchrun_slice plan;
    /* Its name, status, counters, checkpoint and results; a failure is among the results. One that
     * was saved as STOPPED is PENDING again. */
    step_record progress;
} partition_record;

typedef struct partition_plan {
    const char *step;
    uint64_t definition;
    const batchrun_slice *plans;
    size_t count;
} partition_plan;

/* Names the partitions of one step. */
typedef struct {
    int64_t instance;
    const char *step;
    uint64_t definition;
} partition_set;

typedef struct partition_request {
    const char *file;
    int64_t instance; /* only this one's, if not 0 */
    const char *step; /* only this one's, if not NULL */
    const partition_set *passed_over;
    size_t passed_over_count;
} partition_request;

typedef struct partition_claim {
    /* Its token is 0 if nothing was on offer. Its parameters are those of `execution`. */
    claim held;
    const char *job;
    int64_t execution; /* the instance's latest; as a claim's token it serves to load the steps */
    uint64_t definition;
    partition_record record;
    /* If nothing was on offer: whether a live holder has a partition that otherwise would be. */
    bool others_busy;
} partition_claim;

/* With the instance's claim: replaces the step's partitions by new ones, PENDING and closed. */
bool repository_plan_partitions(repository *store, const claim *held, const partition_plan *plan,
                                error *err);
/* With the instance's claim. Opening also makes those that FAILED PENDING, with their checkpoints.
 */
bool repository_open_partitions(repository *store, const claim *held, const char *step, bool open,
                                error *err);
/* In the order of their numbers. Unless `whole`, they have no plans and no checkpoints. */
bool repository_list_partitions(repository *store, int64_t instance, const char *step, bool whole,
                                arena *pool, partition_record **records, size_t *count, error *err);
/* Takes the partition on offer that was planned first, and records it as STARTED. */
bool repository_take_partition(repository *store, const partition_request *request, arena *pool,
                               partition_claim *taken, error *err);
/* A number that changes when partitions may have been opened or given up. Take it before looking at
 * them. It does not change when a holder dies or its lease ends. */
uint64_t repository_partition_news(repository *store);
/* Sleeps for at most `patience`, and says whether that number is no longer `seen`. It asks the
 * database nothing, and keeps no other thread from it. */
bool repository_await_partitions(repository *store, uint64_t seen, int64_t patience);
/* Gives up a partition's claim. If it is still STARTED under this token, it is PENDING again. */
bool repository_leave_partition(repository *store, const claim *held, error *err);
