/* An execution, for people and as JSON. */
#pragma once

#include "cli/console.h"
#include "repository/report_json.h"
#include "repository/repository.h"

/* Its outcome, parameters, steps and failure, on several lines. */
void report_print(output *out, const execution_report *report);

/* "FAILED", or "FAILED (killed)". */
const char *report_outcome(const execution_report *report);
/* "read 5, written 3", with filtered and skipped unless they are zero. */
const char *report_totals(arena *pool, const step_counters *counters);
/* The text itself, or in quotes if a shell would change it. */
const char *report_shell_word(arena *pool, const char *text);
/* The identifying parameters that are set, as name=value words that a shell would pass on
 * unchanged. */
const char *report_identity(arena *pool, const execution_report *report);
/* "instance 7 (day=2027-01-02)" */
const char *report_instance(arena *pool, const execution_report *report);
