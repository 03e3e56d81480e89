/* The state of jobs in Prometheus's text format, for `status` and for `serve`. */
#pragma once

#include "cli/command.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Adds those of the job that was named, or of all. On failure it adds nothing. */
bool metrics_write(invocation *call, repository *store, buffer *out, error *err);
