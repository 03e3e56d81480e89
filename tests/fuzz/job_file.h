/* Loads a job file from a text that nobody has vouched for. */
#pragma once

#include "fuzz/fuzz.h"
#include "spec/spec.h"

/* As if it were /jobs.yaml. NULL if it has mistakes, or names plugins, which are never loaded. */
const spec_file *job_file_load(batchrun_slice text);
