/* Shows that a job survives crashes: "this command, these outputs".
 *
 * A test puts the job file and inputs into its scratch folder and calls one of these. The job runs
 * once undisturbed, and then many times from the same files with crashes. After every crash, each
 * output must be what it was before or the whole new one, and `status` must not show a running job.
 * The same command must then finish with the undisturbed bytes and counters, and leave no other
 * files behind. The finished outputs stay, for the test to compare with its oracle.
 *
 * Under a sanitizer, only a sample of the crashes is tried. */
#pragma once

#include "support/fault.h"
#include "support/swept_job.h"

typedef struct {
    const char *const *arguments; /* FILE JOB [name=value ...] */
    const char *const *outputs;   /* relative to the scratch folder; may be inputs too */
} crash_job;

/* Kills the job `kills` times in all, at seeded random instants, resumed runs included. */
void crash_at_random(crash_job job, unsigned kills, uint64_t seed);
/* For every N, spoils the job's Nth write, sync, truncate, rename or unlink. Of the pages that
 * SQLite writes in a row to one file, only the first is spoiled, unless FULL_SWEEP is set. */
void crash_at_every_call(crash_job job, fault_kind kind);
/* The same for every `stride`th call, counting only those named `call` unless that is NULL. */
void crash_at_some_calls(crash_job job, fault_kind kind, const char *call, unsigned stride);

/* Tries each kind of fault, a failed allocation too, at one seeded point; or with FULL_SWEEP at
 * all. Then come the power cuts of power.h. SWEEP_KINDS may name the kinds, as in "kill,power". */
void crash_sweep(swept_job job);

/* No file in the scratch folder but the repository's own and those listed. */
void assert_only_files(const char *const *expected);
