/* The components from which jobs.yaml declares `wordsort`. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_component words_processor;
extern const batchrun_component sorted_runs_writer;
extern const batchrun_component merge_runs_tasklet;

/* For the initializer of a registry. */
#define WORDSORT_COMPONENTS &words_processor, &sorted_runs_writer, &merge_runs_tasklet
