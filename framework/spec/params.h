/* The parameters that a job declares. */
#pragma once

#include "spec/binder.h"

/* Sets the job's `params`, `param_count` and `param_names` from a mapping, which may be NULL. */
void params_load(arena *pool, job_spec *job, const node *declared, diagnostics *found);
/* For that: checks where a value comes from, which may make the parameter a secret. */
void param_check_source(binder *bind, param_spec *param, const node *declared);
