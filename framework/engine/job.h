/* Checks and runs jobs. */
#pragma once

#include "engine/listener.h"
#include "repository/repository.h"
#include "spec/spec.h"

#include <stdatomic.h>

/* Binds every step and lets each component check its options. It reads no input and changes
 * nothing. Values that are not known are passed over. */
bool job_check(const job_spec *job, param_values params, diagnostics *found);

typedef struct {
    const job_spec *job;
    param_values params; /* that have passed job_check */
    int64_t now;         /* from which their relative dates were taken */
    /* Equal for the commands whose instances must run in order; NULL if there is no such order. */
    const char *series;
    /* If not NULL, the instance runs only once with this content, such as a file's fingerprint.
     * The empty text only finishes one whose file has been taken away. */
    const char *content;
    const schedule_firing *firing; /* or NULL; then `now` is its fire time */
    repository *store;
    unsigned threads; /* overrides every step's, unless 0 */
    bool fresh;       /* forget what an unfinished instance has done, or run a finished one again */
    bool force;       /* even if rows would then be added again */
    atomic_int *stop; /* once it is not 0, the job checkpoints and ends as STOPPED */
    job_listener listener;
    /* If not NULL, it may change an instance's failure before hooks and the repository get it. */
    void (*reword)(void *argument, param_values params, error *failure);
    void *argument;
    bool *attention;   /* set if a completed instance has a result that asks for it; may be NULL */
    const char *state; /* in place of `store`, for a preview of a queue */
    batchrun_tries setbacks; /* start with zeros: executions that a lost transaction has ended */
} job_request;

/* Records the instance, and runs the unfinished ones of its series and then it, oldest first, until
 * one does not complete. Returns true if all did. `*number` is that of the last execution, or 0 if
 * there is none to show. */
bool job_run(const job_request *request, int64_t *number, error *err);
/* Gives up an unfinished instance that is not running, and removes its work files. Only the
 * request's values that are not identifying are used. */
bool job_abandon(const job_request *request, int64_t instance, error *err);

/* Passes the records of the first chunk step, or of the one that is named, to `writer` in place of
 * the step's own. There is no repository, and nothing is written. The writer may end it early by
 * failing with BATCHRUN_STOPPED, which counts as success. */
bool job_preview(const job_request *request, const char *step_name, const component_plan *writer,
                 size_t chunk, error *err);
/* The values that tell an instance apart, each after a space, as in " day=2027-01-01". */
const char *job_identity_text(arena *pool, const stored_param *params, size_t count);
