#include "engine/partition_launch.h"

static const partition_launcher started_by_others = {0};

const partition_launcher *partition_launcher_for(const step *owner)
{
    static const partition_launcher *const launchers[] = {[LAUNCH_LOCAL] = NULL,
                                                          [LAUNCH_NONE] = &started_by_others,
                                                          [LAUNCH_SLURM] = &slurm_launcher};
    /* A worker would load the step as the file has it, without the paths that were redirected. */
    return owner->run->job->file->adjuster->adjust ? NULL : launchers[owner->plan.partition.launch];
}
