/* The components that are particular to `ranges` in jobs.yaml. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_component bytes_reader;

/* For the initializer of a registry. */
#define RANGES_COMPONENTS &bytes_reader
