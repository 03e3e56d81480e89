/* Runs another program to its end. This process must ignore SIGPIPE, and must not ignore SIGCHLD.
 */
#pragma once

#include "io/child_supervisor.h"

#include <stdatomic.h>

typedef struct {
    supervisor *keeper;
    const atomic_int *stop;    /* or NULL */
    batchrun_context *context; /* for the program's `output`, whose failure must set `err` */
    /* Shown all that the program prints and `output` does not take. May be NULL. */
    void (*echo)(void *argument, batchrun_slice text);
    void *argument;
    _Atomic uint64_t *peak_memory; /* is raised to that of the largest process; may be NULL */
} child_settings;

/* As the host's run_program. For any number of threads at once. A variable whose value is NULL is
 * left out of the environment. */
bool child_run(const child_settings *settings, const batchrun_program *program,
               batchrun_program_end *end, error *err);
