/* Starts a program in a known state, whatever state this process is in. */
#pragma once

#include "io/child_supervisor.h"

#include <batchrun/plugin.h>

#include <sys/types.h>

/* `streams` become its standard input, output and error; an input of -1 is empty. */
bool child_spawn(const batchrun_program *program, const int streams[3], const supervision *lent,
                 pid_t *process, error *err);
