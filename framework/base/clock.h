/* Time, in nanoseconds. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define CLOCK_NOW_VARIABLE "BATCHRUN_NOW"

/* From an arbitrary start; never goes back. */
int64_t clock_steady(void);
/* Since 1970, in UTC. */
int64_t clock_wall(void);
/* The instant from which relative dates count. It is the wall clock's, unless BATCHRUN_NOW in the
 * environment names an instant for the process to have started at. */
int64_t clock_calendar_now(void);
/* Fails if BATCHRUN_NOW is set to something else, which `clock_calendar_now` would pass over. */
bool clock_check_calendar(error *err);
/* Returns early if a signal arrives. */
void clock_sleep(int64_t duration);
