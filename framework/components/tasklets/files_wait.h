/* Waiting for files to arrive and stop growing. */
#pragma once

#include <batchrun/plugin.h>

/* Returns once every pattern names a file and none of those has changed for `quiet`, and says how
 * many there are. After `timeout`, unless that is 0, it fails in a way that is transient. */
bool files_wait(batchrun_context *context, batchrun_list patterns, int64_t quiet, int64_t timeout,
                uint64_t *count);
