#include "engine/partition_launch.h"

static const partition_launcher started_by_others = {0};

const partition_launcher *partition_launcher_for(const step *owner)
{
    return owner->plan.partition.launch == LAUNCH_NONE ? &started_by_others : NULL;
}
