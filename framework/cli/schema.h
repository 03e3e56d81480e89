/* A JSON Schema of the job file, for editors. */
#pragma once

#include "base/json_text.h"
#include "spec/spec.h"

/* Of a file that may name these components. The caller releases it. */
json_t *schema_of_job_file(arena *pool, const component_registry *known);
