/* Bad records: gathered for each chunk, weighed against the skip limit in source order, and written
 * to the step's rejects file as JSON Lines. */
#pragma once

#include "engine/step.h"

/* The host's reject. */
void rejects_report(batchrun_context *context, const batchrun_origin *origin, const char *hint,
                    const char *format, ...) PRINTF_LIKE(4, 5);
void rejects_report_for_good(batchrun_context *context, const batchrun_origin *origin,
                             const char *reason);

bool rejects_open(step *self, error *err);
/* In turn. Fails, naming the first record too many, if the chunk's would go past the limit. */
bool rejects_within_limit(worker *self);
/* In turn, once the chunk is written: writes its bad records, and adds them to its counters. */
bool rejects_write(worker *self);
/* After a failure: publishes a copy of the rejects, with those that led to the failure. */
bool rejects_publish_so_far(step *self, error *err);
/* The reason and the hint as one text, in the worker's scratch memory. */
const char *rejects_explain(worker *self, const bad_record *record);
