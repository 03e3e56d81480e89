/* What `status` finds out, for the dashboard and the metrics. */
#pragma once

#include "cli/command.h"

/* A job's object in `status FILE --json`, or NULL on failure. The queues that the job uses are
 * added to the JSON object `queues` as keys. */
json_t *status_json(invocation *call, repository *store, const job_spec *job, json_t *queues,
                    error *err);
