/* Runs a job that has `each`: one instance for each name and content of a file. */
#pragma once

#include "engine/job.h"

/* Told of each file that ran or could not. `number` is its execution, or 0; `failure` may be
 * NULL. */
typedef void drop_folder_visitor(void *context, int64_t number, const error *failure);

/* The request's values are those of `spec_resolve_folder_params`. If they name a file, only that
 * one is taken. A file that fails does not hold up the others: this fails only if the folder or the
 * repository cannot be read, or on a stop between two files. */
bool drop_folder_run(const job_request *request, drop_folder_visitor *ended, void *context,
                     error *err);
