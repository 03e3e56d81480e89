/* Puts components of the engine's own in the place of some of a step's. None may be open. */
#pragma once

#include "engine/step.h"

/* The components that a step has at one time. */
typedef struct {
    component_plan *components;
    member *members;
    size_t count;
    bool provisional;
} lineup;

/* Works out from the step's components where its branches start, and whether it is transactional.
 */
void substitute_find_branches(step *self);

lineup substitute_current(const step *self);
void substitute_all(step *self, lineup with);

/* Replaces the components from `first` up to `end` by a copy of `with`, which gets these flags too,
 * or by none if that is NULL. Returns its state. */
void *substitute_some(step *self, size_t first, size_t end, const batchrun_component *with,
                      unsigned flags);
/* What would have reached the writers then goes to the step's spool. */
void substitute_spool_for_writers(step *self);
/* Gives the step a descriptor of its own for its reader, which the caller may change. */
batchrun_component *substitute_own_reader(step *self);
