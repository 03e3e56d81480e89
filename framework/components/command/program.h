/* What the `command` components have in common: which program, and what its end means. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

#define PROGRAM_EXIT_CODES 256

typedef struct {
    batchrun_list run;
    const char *shell;
    batchrun_pairs env;
    const char *folder;
    int64_t timeout;
    batchrun_list ok, transient;
    /* From check on: */
    batchrun_program plan;
    bool succeeds[PROGRAM_EXIT_CODES], retries[PROGRAM_EXIT_CODES];
} program;

/* For the option table of a component whose state starts with a program. */
/* clang-format off */
#define PROGRAM_OPTIONS                                                                            \
    {"run", BATCHRUN_TEXTS, offsetof(program, run),                                                \
     .help = "A program and its arguments, as a list; no shell sees them"},                        \
    {"shell", BATCHRUN_TEXT, offsetof(program, shell), .references = BATCHRUN_VERBATIM,            \
     .help = "In place of `run`, text for sh, with the job's parameters in its environment"},      \
    {"env", BATCHRUN_PAIRS, offsetof(program, env), .help = "More environment variables"},         \
    {"folder", BATCHRUN_PATH, offsetof(program, folder),                                           \
     .help = "Where the program starts; the job file's folder if not set"},                        \
    {"timeout", BATCHRUN_DURATION, offsetof(program, timeout), .tuning = true,                     \
     .help = "The longest that one run of the program may take; no limit if not set"},             \
    {"ok", BATCHRUN_TEXTS, offsetof(program, ok), .tuning = true,                                  \
     .help = "Exit codes besides 0 that mean success"},                                            \
    {"transient", BATCHRUN_TEXTS, offsetof(program, transient), .tuning = true,                    \
     .help = "Exit codes that are worth a retry; every failure if not set"}
/* clang-format on */

static inline bool program_is_set(const program *self)
{
    return self->run.count || (self->shell && *self->shell);
}

bool program_check(batchrun_context *context, program *self);
/* For check: marks, among PROGRAM_EXIT_CODES, those that an option lists. */
bool program_check_codes(batchrun_context *context, const char *option, batchrun_list codes,
                         bool *listed);
/* How it ended and the last that it printed, as one line: "exited with code 1: no such key". */
const char *program_describe(arena *pool, const program *self, const batchrun_program_end *end);
/* Runs it once, with the input, output and further variables of `call`. As the host's run_program,
 * it is true whatever the exit code. */
bool program_run(batchrun_context *context, const program *self, batchrun_program call,
                 batchrun_program_end *end);
/* Fails, with the end of what it printed, unless the exit code means success. */
bool program_judge(batchrun_context *context, const program *self, const batchrun_program_end *end);
