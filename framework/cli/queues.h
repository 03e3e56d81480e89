/* What the commands that look at queues have in common. */
#pragma once

#include "cli/command.h"
#include "queue/queue.h"

/* The queues that a job reads or writes, with these values or else its defaults. Each comes once.
 */
batchrun_list queues_of_job(invocation *call, const job_spec *job, param_values params);
/* The values that an execution had, for that; NULL if its job has other parameters now. */
param_values queues_values_of(invocation *call, const execution_report *report);
/* Fails, with the nearest name, if no job of the file could use the queue, whatever its values. */
bool queues_check_name(invocation *call, const char *name, error *err);
/* As `queue_storage_open`, for the state that the command uses. */
bool queues_open(invocation *call, bool create, queue_storage **storage, error *err);
/* Zeros if nothing has ever been queued. */
bool queues_count(invocation *call, const char *name, queue_counts *counts, error *err);
json_t *queues_counts_json(const char *name, const queue_counts *counts);
/* Reports a mistake in a command's words, and returns EXIT_USAGE. */
exit_code queues_refuse(invocation *call, const command *chosen, const char *message);
