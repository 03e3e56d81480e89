/* How statuses and parameters are spelled in a repository, whatever its database. */
#pragma once

#include "base/buffer.h"
#include "repository/repository.h"

/* The inverse of `run_status_name`. Any other text, or NULL, is FAILED. */
run_status run_status_parse(const char *name);

void params_pack(buffer *out, const stored_param *params, size_t count);
/* Bytes that are equal exactly when the identifying values are, in whatever order they come. */
void params_pack_identity(buffer *out, const stored_param *params, size_t count);
/* The texts point into `packed`. Damaged bytes give no parameters. */
const stored_param *params_unpack(arena *pool, batchrun_slice packed, size_t *count);

void results_pack(buffer *out, step_results results);
/* As `params_unpack`. */
step_results results_unpack(arena *pool, batchrun_slice packed);
