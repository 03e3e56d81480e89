/* The host's functions for a step's results. plugin.h describes them. */
#pragma once

#include <batchrun/plugin.h>

void results_set(batchrun_context *context, const char *key, const char *value, const char *scope);
bool results_carried(batchrun_context *context, const char *scope, const char **value);
