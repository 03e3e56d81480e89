/* Cuts a group of runs into key ranges that can be merged independently, and merges them. */
#pragma once

#include "wordsort/sort/tournament.h"

/* A place between two keys of a group: just below the first key of the block `after[bound]`. In
 * each run, the blocks from `after` on hold no lower key, and those up to `before` hold only lower
 * keys. The one block between them may hold both. */
typedef struct {
    size_t bound;
    uint64_t before[FAN_IN], after[FAN_IN];
} range_cut;

/* Keys from `floor` up to, but without, `ceiling`. Neither is a giant. */
typedef struct {
    run_key floor, ceiling;
} key_bounds;

/* Walks through the first keys of all blocks, in order. */
typedef struct {
    tournament heads;
    range_cut cut;
} range_planner;

/* The cut below every key. */
void range_cut_first(range_cut *cut, const run_group *group);
/* And the one above. */
void range_cut_last(range_cut *cut, const run_group *group);
bool range_cut_is_last(const range_cut *cut, const run_group *group);
/* How many bytes of the group lie below the cut, to within a block for each run. */
uint64_t range_cut_bytes(const range_cut *cut, const run_group *group);

/* `memory` holds a tournament whose reach is FIRST_KEY. */
bool planner_open(range_planner *self, run_source source, void *memory, const range_cut *from);
/* Moves the cut past blocks that weigh at most `weight`, or past one. */
bool planner_advance(range_planner *self, batchrun_context *context, size_t weight);
/* The least key above the cut. */
static inline const run_key *planner_key(const range_planner *self)
{
    return &tournament_winner(&self->heads)->key;
}
/* Moves the cut as far as it can go without passing any key from `floor` on. */
bool planner_skip(range_planner *self, void *memory, const run_key *floor);
/* The most that a range planned with this weight can merge into. */
size_t range_room(const run_group *group, size_t weight);

typedef struct {
    const range_cut *from, *to;
    const key_bounds *bounds; /* other keys are left out; or NULL */
    char *bytes;              /* lines if the group is the last, otherwise blocks */
    size_t room;
    size_t size; /* this and the number of distinct keys are results */
    uint64_t keys;
} key_range;

/* `memory` holds a tournament whose reach is WHOLE_BLOCK. */
bool range_merge(key_range *range, run_source source, void *memory);
