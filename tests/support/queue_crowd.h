/* The queue's kill test, for any kind of state. */
#pragma once

/* Kills producers and drainers of the job `coalesce` in jobs.yaml at random. Each key must end with
 * its newest payload, and never run twice at once. */
void queue_crowd_run(void);
