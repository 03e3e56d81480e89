/* The outline of a job: its steps and hooks in one array, with their names, groups and routes. */
#pragma once

#include "spec/node.h"
#include "spec/spec.h"

/* Reads and checks the job's steps and hooks.
 * Returns whether it is clear which steps there are, whatever is wrong inside them. */
bool outline_load(arena *pool, job_spec *job, const node *declared, diagnostics *found);
/* Once all of a file's jobs are loaded: finds the job of each step that runs one. */
void outline_link(arena *pool, const spec_file *file, diagnostics *found);
