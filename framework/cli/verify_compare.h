/* Finds where two runs of a job differ. */
#pragma once

#include "cli/verify_run.h"

typedef struct {
    const char *mirror;
    verify_result result;
} verify_outcome;

typedef struct {
    size_t place;     /* of the step among those of the undisturbed run; their count if unknown */
    const char *step; /* or NULL */
    const char *text; /* NULL if there is no difference */
} verify_difference;

/* Gives the difference in counters, files or rows that belongs to the earliest step. */
bool verify_compare(arena *pool, const verify_redirection *to, const verify_outcome *expected,
                    const verify_outcome *found, verify_difference *first, error *err);
