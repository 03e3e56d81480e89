/* One run of a job that is being verified, from nothing to its end, in processes of its own. */
#pragma once

#include "cli/verify_redirect.h"
#include "engine/job.h"

typedef enum {
    KILL_NEVER,
    KILL_AFTER_CHECKPOINTS,
    KILL_BEFORE_CHECKPOINTS /* when the data is ahead of the repository */
} kill_rule;

typedef struct {
    unsigned kills;
    const step_report *steps; /* as the last execution left them */
    size_t step_count;
} verify_result;

/* Runs the request, which has no `store`, with the state file `state`, again after each kill. The
 * caller must have one thread. `*result` lives in the arena. */
bool verify_run(arena *pool, const job_request *request, verify_redirection *to, const char *state,
                kill_rule rule, verify_result *result, error *err);
