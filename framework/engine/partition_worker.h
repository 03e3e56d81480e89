/* A process that runs partitions for instances that other processes hold. */
#pragma once

#include "engine/listener.h"
#include "spec/spec.h"

#include <stdatomic.h>

typedef struct {
    const spec_file *file;
    repository *store;
    /* name=value for secret parameters, and for URLs that lend their credentials. */
    batchrun_list settings;
    param_origin origin;
    int64_t instance; /* only this one's partitions, if not 0 */
    const char *step; /* only this one's, if not NULL */
    unsigned threads; /* overrides every step's, unless 0 */
    bool once;        /* it ends when no partition is on offer or held by another */
    const atomic_int *stop;
    job_listener listener; /* `alarm` hears of each partition that fails or is refused */
    /* If not NULL, hears of each that has completed here, with the listener's context. */
    void (*completed)(void *context, const char *job, const char *step, int64_t number);
} worker_request;

/* Takes and runs one partition after another. Fails with ERROR_STOPPED once it is stopped.
 * `*faults` counts those that failed or were refused. */
bool partition_worker_run(const worker_request *request, size_t *faults, error *err);
