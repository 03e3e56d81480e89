/* From a loaded job to its end: the one path that the command line and the library's users take. */
#pragma once

#include "engine/drop_folder.h"

#include <jansson.h>

/* The current folder, in `pool`. NULL on failure. */
const char *launch_here(arena *pool, error *err);
/* That folder, and this moment in the zone of the job's schedule. `job` may be NULL. */
param_origin launch_origin(const char *here, const job_spec *job);
/* The job's parameters from name=value texts, if they and the job have no mistakes. For a drop
 * folder they are those of `spec_resolve_folder_params`. */
bool launch_resolve(const job_spec *job, batchrun_list settings, param_origin origin, bool fresh,
                    param_values *params, diagnostics *found);
/* Absolute: `given`, or the job file's if that is NULL. */
const char *launch_state_path(arena *pool, const spec_file *file, const char *here,
                              const char *given);
/* Whether the request takes every file of a drop folder. */
bool launch_takes_folder(const job_request *request);
/* Fills in the request's series and runs it. `ended` hears of the job's end, or of each file's. */
void launch_run(arena *pool, job_request request, batchrun_list settings,
                drop_folder_visitor *ended, void *context);
/* An execution as `status --json` shows it; with 0 the job's latest, or JSON's null if it has none.
 * NULL on failure. */
json_t *launch_report(repository *store, const job_spec *job, int64_t number, error *err);
