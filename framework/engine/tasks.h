/* A tasklet's parallel tasks. */
#pragma once

#include "engine/step.h"

/* As the host's `parallel`. */
bool tasks_run(step *owner, size_t count, batchrun_task *task, void *argument, error *err);
