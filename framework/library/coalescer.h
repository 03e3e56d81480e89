/* What the retrier needs of a coalescer, beyond the public interface. */
#pragma once

#include <batchrun/batchrun.h>

/* Adds a key that it does not hold, to run after `delay`. False if it has been halted. */
bool coalescer_add_later(batchrun_coalescer *self, batchrun_slice key, batchrun_slice payload,
                         int64_t delay);
/* All of a close but the freeing, for which the close is still needed. */
void coalescer_halt(batchrun_coalescer *self);
