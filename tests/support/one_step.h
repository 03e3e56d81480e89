/* A job of one chunk step, for tests of readers and writers. */
#pragma once

#include "support/process.h"

/* Writes job.yaml with a job `step`. `reader` and `writer` are what stands between { and }, and
 * `more` is any further keys of the step, as in "chunk: 2, threads: 1". */
void one_step_write(const char *reader, const char *writer, const char *more);
/* The same, and runs it from the start. With `range_size` 0 the ranges have their usual size. */
outcome one_step_run(const char *reader, const char *writer, const char *more, size_t range_size);

/* For `more`: skip bad records, and list them in rejects.jsonl. */
#define ONE_STEP_SKIPPING "skip: {limit: 100000, rejects: rejects.jsonl}"

/* Reads into out.jsonl, which must then hold `expected`, with ' standing for ". It does so with
 * several sizes of range and chunk, and returns rejects.jsonl, which must be the same each time. */
const char *one_step_expect(const char *reader, const char *expected);
