/* What signals do to the process. */
#pragma once

#include <stdatomic.h>

/* Makes a write to a closed pipe, or past the limit on file size, an error like any other. */
void signals_ignore_write_faults(void);
/* From now on SIGINT, SIGTERM and SIGHUP (unless it is ignored, as under nohup) store their number
 * in the flag returned. A second signal ends the process at once. */
atomic_int *signals_catch_stop(void);
/* For a signal that was blocked and read in some other way. It is unblocked, and the next function
 * ends the process by it. */
void signals_note_caught(int number);
/* Ends the process by the signal that was caught, so that a shell's loop ends too. Returns if there
 * was none. */
void signals_end_if_caught(void);
