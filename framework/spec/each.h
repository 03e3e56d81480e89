/* The job key `each`, which makes a job take the files of a drop folder. */
#pragma once

#include "spec/node.h"
#include "spec/spec.h"

/* Sets `job->each` to the parameter that `name` names, if that can stand for each file. */
void each_load(arena *pool, job_spec *job, const node *name, diagnostics *found);
