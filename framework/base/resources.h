/* What this process uses of the machine, and may use. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t cpu_time;     /* user and system, in nanoseconds */
    uint64_t peak_memory; /* resident, in bytes */
} resource_use;

/* Measures one stretch of the process's life. */
typedef struct {
    resource_use before;
    uint64_t most_seen;
} resource_meter;

resource_meter resources_start(void);
/* Since the start. The CPU time includes that of children that have been waited for. The peak is
 * exact if it is the highest in the process's life, and otherwise the most seen by these calls. */
resource_use resources_read(resource_meter *meter);

/* The cores that the CPU quotas of this process's control groups allow, rounded up; 0 if there is
 * no quota. /proc and /sys are looked for under `root`, which is "" for the real ones. */
unsigned resources_core_quota(const char *root);
