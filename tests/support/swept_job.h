/* A job as the sweeps of crash.h and power.h take it. Its files are in the scratch folder. */
#pragma once

#include "support/test.h"

/* Stands for another machine, so a power cut takes nothing from it. A receiver appends to it. */
#define REMOTE_FILE "received"

typedef struct {
    const char *const *arguments; /* FILE JOB [name=value ...] */
    const char *const *outputs;   /* relative to the scratch folder; may be removed by the job */
    const char *rejects;          /* or NULL; an output that a failure may publish in part */
    const char *(*describe)(
        void *argument); /* what else must end the same, such as rows; may be NULL */
    void *argument;
    bool counts_loosely; /* a crash may leave its counters short; see docs/queues.md */

    /* For power cuts only. */
    const char *const *before[3]; /* the arguments of commands that come first, if any */
    const char *const *vital;     /* patterns: without the syncs of such paths, damage must show */
    const char *killed_at; /* a pattern: the sample has a kill and a resume at each such sync */
} swept_job;
