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
json_t *report_first_step(const json_t *report);
/* What the step has published under that key. */
const char *report_result(const json_t *report, const char *step, const char *key);
/* Of an execution or a step; false if that is NULL. */
bool report_has_status(const json_t *report, const char *status);
/* A line for each step: "split COMPLETED read=5 filtered=0 skipped=0 written=9". */
const char *report_counters(const json_t *report);

/* These look at the job's latest execution. The first gives 0 until its first step has begun. */
int64_t report_records_read(const char *file, const char *job);
#define assert_status(file, job, status)                                                           \
    assert_string_equal(report_text(report_status(file, job), "status"), status)
#define assert_counters(file, job, part)                                                           \
    assert_contains(report_counters(report_status(file, job)), part)
