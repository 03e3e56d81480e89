/* One event of a run, as a line of a log. */
#pragma once

#include "repository/repository.h"
#include "spec/spec.h"

/* What does not apply is NULL or 0. */
typedef struct {
    int64_t time; /* on the wall clock */
    const char *level, *event, *job, *step;
    int64_t instance, execution;
    const char *status;
    const step_counters *counters;
    const int64_t *duration;
    const char *message, *hint;
} log_entry;

/* It ends with a line feed, and has no other control character. */
const char *log_line(arena *pool, const log_entry *entry, log_format format);
