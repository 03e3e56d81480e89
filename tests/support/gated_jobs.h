/* Partitioned jobs whose workers can be held at chosen records, in the middle of a partition.
 *
 * Each job has two partitions of the 20,000 records in in-*.csv, and a checkpoint every 2,000.
 * `load` fills the table `shared` on the server, and `sort` and `convert` write the file `shared`.
 * They take the parameters input, output, count, launch and workdir. */
#pragma once

#include "support/postgres_server.h"

#include <sys/types.h>

/* Records that lie some checkpoints into a partition. */
enum { GATE_EARLY = 4500, GATE_LATE = 8500, GATE_OTHER_PARTITION = 16500 };

/* Writes jobs.yaml, with the state on the server, and the input.  */
void gated_jobs_write(const postgres_server *server);
/* With all gates open: compares the job's result with that of one process, and removes it. */
void gated_jobs_check(const postgres_server *server, const char *job);
/* Waits until just so many processes hold an instance or a partition. */
void gated_jobs_await_holders(const postgres_server *server, unsigned count);

void gate_close(unsigned record);
/* Waits until a worker has come to the gate since the last call, and gives its process id. */
pid_t gate_await(unsigned record);
void gate_open(unsigned record);
