/* Merges a group of runs into a file, a round of key ranges at a time, on all workers. */
#pragma once

#include "wordsort/sort/key_range.h"

/* The least memory, which is enough for any group, and what each worker adds. */
#define GROUP_MERGE_SHARED (4 * MIB)
#define GROUP_MERGE_PER_WORKER tournament_room(FAN_IN, WHOLE_BLOCK)

typedef struct group_merge group_merge;

/* Prepares to go on from a cut that is not the last. The group, and any bounds, must outlive the
 * result, which is NULL on failure. */
group_merge *group_merge_open(batchrun_context *context, const run_group *group,
                              const range_cut *from, const key_bounds *bounds);
/* Appends the next ranges to `target`. Sets `*reached`, and adds to the number of distinct keys. */
bool group_merge_round(group_merge *self, batchrun_context *context, batchrun_file *target,
                       range_cut *reached, uint64_t *keys);
/* Accepts NULL. */
void group_merge_close(group_merge *self);
