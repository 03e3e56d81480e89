/* What the repository stores for a step, in the encoding of base/pack.h: the format's version, the
 * fields below in their order, and an XXH3 checksum of all that. */
#pragma once

#include "io/input.h"
#include "repository/repository.h"

typedef enum {
    PHASE_RUNNING,
    PHASE_FINISHED,         /* its outputs are whole, and are to be published or have been */
    PHASE_FINISHED_DIRECTLY /* the same, and one of them is not a regular file */
} step_phase;

typedef struct {
    uint64_t definition;
    uint64_t sequence; /* later snapshots of a step have higher numbers, from 1 */
    step_phase phase;
    bool adds;   /* doing the step again would add its rows again */
    bool staged; /* its rows are in spools, and no writer has any; see step_staging.h */
    input_position position;
    step_counters counters;
    step_results results;
    batchrun_slice files;    /* a ledger's snapshot */
    batchrun_slice states;   /* for each component, what it saved, as packed bytes */
    batchrun_slice versions; /* see versions.h */
    batchrun_slice packed;   /* all of it, once unpacked */
} checkpoint;

void checkpoint_pack(const checkpoint *saved, buffer *out);
/* False if it is damaged or of a later version. Then `*saved` is zeroed. It lives in the arena. */
bool checkpoint_unpack(arena *pool, batchrun_slice packed, checkpoint *saved);
