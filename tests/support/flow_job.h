/* Jobs whose steps only say that they ran, for tests of flows.
 *
 * In the text of a job file, `DO` stands for a tasklet that appends its step's name to ran.txt. It
 * then waits while NAME.hold exists, and exits with the number in NAME.exit, or else with 0. NAME
 * is the step's name without those of the steps around it. */
#pragma once

#include "support/process.h"

/* Writes jobs.yaml. */
void flow_job_write(const char *text);
/* The same, for one job named j. `keys` are its other keys, each followed by a comma. */
void flow_job_write_steps(const char *keys, const char *steps);
#define RUN_J(...) RUN("jobs.yaml", "j", ##__VA_ARGS__)

void flow_job_set_exit(const char *step, int code);
/* Starts job j and waits until it is held in that step. `flow_job_release` lets it go on. */
process *flow_job_start_held(launch how, const char *step);
void flow_job_release(const char *step);
/* The steps that have run since this was last asked, each followed by a space. */
const char *flow_job_ran(void);
#define assert_ran(steps) assert_string_equal(flow_job_ran(), steps)
