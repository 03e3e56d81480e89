/* What batchrun says about a run in JSON. The values are released when the scratch test ends. */
#pragma once

#include "support/test.h"

#include <jansson.h>

/* The text must be one JSON value and nothing else. */
json_t *report_parse(const char *text);
/* From `batchrun status FILE JOB --json`, whatever its exit code. NULL if the job has never run. */
json_t *report_status(const char *file, const char *job);
/* From `batchrun history FILE JOB --json`. */
json_t *report_history(const char *file, const char *job);

/* The member must exist and have that type. */
const char *report_text(const json_t *object, const char *key);
int64_t report_number(const json_t *object, const char *key);
/* NULL if the report is NULL or has no such step. */
json_t *report_step(const json_t *report, const char *name);
/* A line for each step: "split COMPLETED read=5 filtered=0 skipped=0 written=9". */
const char *report_counters(const json_t *report);
