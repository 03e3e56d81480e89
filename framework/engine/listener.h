/* How a running job tells its caller what happens. */
#pragma once

#include "repository/repository.h"

typedef struct {
    const char *step;
    size_t index, step_count;
    run_status status; /* STARTED until it has ended */
    step_counters counters;
    uint64_t bytes_done;   /* with those of earlier executions */
    uint64_t bytes_total;  /* 0 if not known */
    uint64_t bytes_before; /* done by earlier executions */
    int64_t elapsed;       /* in this execution */
} step_progress;

typedef struct {
    const char *file; /* or NULL */
    uint64_t line;    /* or 0 */
    const char *reason;
    batchrun_slice raw;
} skipped_record;

/* Any function may be NULL. They are called one at a time, but from any thread. */
typedef struct {
    void *context;
    /* Something that the user should know though it is no failure, such as work being redone.
     * `step` is NULL or empty if it is about the whole job. */
    void (*notice)(void *context, const char *step, const char *text);
    /* A failure that does not change the job's outcome, such as a hook's. */
    void (*alarm)(void *context, const error *err);
    void (*job_began)(void *context, const claim *held);
    void (*step_began)(void *context, const step_progress *progress);
    /* About ten times a second while the step moves. */
    void (*step_moved)(void *context, const step_progress *progress);
    void (*step_ended)(void *context, const step_progress *progress);
    /* The next bytes that a tasklet's program has printed. It alone may overlap the others. */
    void (*program_printed)(void *context, batchrun_slice text);
    /* With the chunk's own counters. A checkpoint may not cover it, or its skips, yet. */
    void (*chunk_written)(void *context, const char *step, step_counters counters);
    void (*record_skipped)(void *context, const char *step, const skipped_record *record);
    /* The wait is over, and the call that failed is about to be made again. */
    void (*retrying)(void *context, const char *step, const error *cause, int64_t failures);
} job_listener;
