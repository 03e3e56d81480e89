/* What is remembered of an instance that runs only once, for as long as the state file lasts: the
 * rows that it added, and the fingerprints of the files that it read. */
#pragma once

#include "engine/flow.h"

/* Of a flow that has completed. */
void memo_make(const flow *completed, buffer *memo);
uint64_t memo_rows_added(batchrun_slice memo);
/* Sets `*changed` to an input that now holds something else, or to NULL. One that is gone, as into
 * an archive, has not changed, nor has a URL that cannot be read. */
bool memo_find_changed_input(arena *pool, batchrun_slice memo, const remote_settings *remote,
                             const char **changed, error *err);
