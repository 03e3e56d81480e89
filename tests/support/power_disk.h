/* The states in which a power cut could leave the disk during a recorded run. */
#pragma once

#include "support/power_record.h"

typedef struct {
    size_t name, node;
    const power_content *even, *odd; /* where alternate sectors come from; alike unless torn */
} power_entry;

typedef struct power_state {
    const struct power_state *earlier;
    const power_entry *entries;
    size_t count;
    size_t moment, returned;
    uint64_t hash;
    const char *story; /* what survived */
} power_state;

/* The distinct states, the latest first, had the syncs of the moments in `left_out` not been made.
 * `left_out` has a flag for each moment, or is NULL. Those among `known` are omitted. */
const power_state *power_states(const power_record *record, const bool *left_out,
                                const power_state *known);
/* Makes the scratch folder hold that state. Each file has the inode that it had in the run. */
void power_restore(const power_record *record, const power_state *state);
