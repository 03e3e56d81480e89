/* Where a job goes after each step. */
#pragma once

#include "spec/spec.h"

/* Targets other than a step. No step can have such a name. They are stored, so they must stay. */
#define ROUTE_NEXT "=next"
#define ROUTE_END "=end"
#define ROUTE_FAIL "=fail"
#define ROUTE_STOP "=stop"

typedef struct {
    bool failed;
    bool passed_over; /* its `when` did not hold */
    bool skipped_records;
    const char *exit_code; /* or NULL */
} step_outcome;

/* Reads and checks the `on` of every step. */
void routes_load(arena *pool, const job_spec *job, step_spec *steps, diagnostics *found);
/* The target that the step's `on` gives for exactly this outcome, which may be NULL; or NULL. */
const char *routes_target(const step_spec *step, const char *outcome);
/* False if step `earlier` is sure not to have ended when step `later` starts. */
bool routes_may_precede(const job_spec *job, size_t earlier, size_t later);
/* NULL for a failure that no route deals with. */
const char *routes_choose(const step_spec *step, step_outcome outcome);
/* The index of the step that a target leads to from step `from`; -1 if it leads to none. */
ptrdiff_t routes_follow(const job_spec *job, size_t from, const char *target);
