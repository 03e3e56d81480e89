/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* From an arbitrary start; never goes back. */
int64_t clock_steady(void);
/* Since 1970, in UTC. */
int64_t clock_wall(void);
/* Returns early if a signal arrives. */
void clock_sleep(int64_t duration);
