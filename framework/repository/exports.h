/* Which instance has the turn at an incremental step's mark, and what it has exported.
 *
 * An instance takes the turn before it reads the mark, and has it until it finishes. So the mark
 * stands still meanwhile, and no two instances export from the same one. Its receipt outlasts it if
 * it completes. Receipts are the engine's, and are never purged. */
#pragma once

#include "repository/repository.h"

typedef struct {
    int64_t rival;              /* the unfinished instance that has the turn instead, or 0 */
    const stored_param *params; /* the rival's */
    size_t param_count;
    /* The step of a mark that the job has, the most similar to this one; or NULL. */
    const char *marked_step;
} export_turn;

typedef struct {
    const char *mark;        /* as `repository_carried` gives it */
    batchrun_slice own;      /* this instance's receipt; may be empty */
    batchrun_slice previous; /* that of the last completed instance that left one; likewise */
} export_state;

/* Gives up any turn that the step has under another scope, but keeps its receipt. */
bool repository_take_export(repository *store, const claim *held, const char *step,
                            const char *scope, arena *pool, export_turn *turn, error *err);
/* Zeros unless the step has a turn. */
bool repository_load_export(repository *store, const claim *held, const char *step, arena *pool,
                            export_state *state, error *err);
/* With an empty receipt, gives up the turn, unless one has been saved before. */
bool repository_save_export(repository *store, const claim *held, const char *step,
                            batchrun_slice receipt, error *err);
