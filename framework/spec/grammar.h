/* The job file's own keys, for whoever describes them. options.h has the two types of their own. */
#pragma once

#include "spec/options.h"

extern const batchrun_option file_options[], job_options[], param_options[], schedule_options[];
extern const batchrun_option step_options[];
