/* Shows that a job survives power cuts.
 *
 * The commands run once, undisturbed. The scratch folder is then put into each state in which a
 * power cut could have left it. There, each output must be the old file or the whole new one. The
 * commands that had not exited must then finish with the undisturbed bytes, modes and counters,
 * without redoing work that a checkpoint had saved, and leave no other files. The finished outputs
 * stay, for the test to compare with its oracle.
 *
 * The same must hold after the exit of a run that resumed one which was killed just before a sync.
 * A sample of the states is tried, unless POWER_SWEEP=states. */
#pragma once

#include "support/swept_job.h"

/* With POWER_SWEEP=syncs, also leaves out each sync in turn, and prints which were missed. */
void power_cut_everywhere(swept_job job);
