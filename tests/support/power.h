/* Shows that a job survives power cuts.
 *
 * The commands run once, undisturbed. The scratch folder is then put into each state in which a
 * power cut could have left it. There, each output must be the old file or the whole new one. The
 * commands that had not exited must then finish with the undisturbed bytes, modes and counters,
 * without redoing work that a checkpoint had saved. The finished outputs stay, for the test to
 * compare with its oracle.
 *
 * The same must hold after the exit of a run that resumed one which was killed just before a sync.
 * A sample of the states is tried, unless POWER_SWEEP=states. */
#pragma once

#include "support/test.h"

typedef struct {
    const char *const *arguments;  /* FILE JOB [name=value ...] */
    const char *const *outputs;    /* relative to the scratch folder; may be removed by the job */
    const char *const *before[3];  /* the arguments of commands that come first, if any */
    const char *(*describe)(void); /* what else must end the same, such as rows; may be NULL */
    const char *const *vital;      /* patterns: without the syncs of such paths, damage must show */
    const char *killed_at; /* a pattern: the sample has a kill and a resume at each such sync */
} power_job;

/* With POWER_SWEEP=syncs, also leaves out each sync in turn, and prints which were missed. */
void power_cut_everywhere(power_job job);
