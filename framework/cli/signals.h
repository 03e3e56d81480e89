/* What signals do to the process. */
#pragma once

#include <stdatomic.h>

/* Makes a write to a closed pipe, or past the limit on file size, an error like any other. */
void signals_ignore_write_faults(void);
/* From now on SIGINT, SIGTERM and SIGHUP (unless it is ignored, as under nohup) store their number
 * in the flag returned. A second signal ends the process at once. */
atomic_int *signals_catch_stop(void);
/* Ends the process by the signal that was caught, so that a shell's loop ends too. Returns if there
 * was none. */
void signals_end_if_caught(void);
