/* Runs the built batchrun, or any other program, from a SCRATCH_TEST.
 *
 *     assert_exit(RUN("jobs.yaml", "wordsort", "input=in.txt"), 0);
 *     outcome ended = RUN_WITH(((launch){.input = "b a"}), "jobs.yaml", "wordsort", "input=-");
 *     process *running = START("jobs.yaml", "wordsort");
 *
 * The build folder leads PATH, and standard input is empty unless given. A process that hangs or
 * has a sanitizer's finding fails the test. One that outlives its test is killed. */
#pragma once

#include "support/test.h"

#include <signal.h>

typedef struct {
    const char *const *environment; /* NAME=value, on top of the test's own */
    const char *folder;             /* to start in */
    const char *input;              /* sent through a pipe, which is then closed */
    bool open_input;                /* the pipe stays open for process_send */
    bool terminal;                  /* standard error is a pseudo-terminal of 100 columns */
    bool unprivileged;              /* root becomes nobody, and gives it the scratch folder */
    bool measure_memory;            /* fills in peak_memory; the process cannot be signalled */
    uint64_t max_file_size;         /* a write past this size fails */
    unsigned max_descriptors;
    uint64_t max_data_size; /* of its writable mappings */
    unsigned max_cpu_seconds;
} launch;

typedef struct {
    const char *command;
    int exit_code; /* -1 if a signal ended it */
    int signal;    /* or 0 */
    const char *out, *err;
    size_t peak_memory; /* resident, in bytes */
} outcome;

typedef struct process process;

/* The same with one more NAME=value. */
launch launch_with(launch how, const char *variable);
/* Preloads libraries of tests/crash/shim/, as in "faults.so allocations.so". */
launch launch_with_shims(launch how, const char *names);

/* `command` is a program and its arguments. */
process *process_start(launch how, const char *const *command);
void process_send(process *running, batchrun_slice bytes);
void process_signal(process *running, int signal);
/* Whether SIGSTOP has stopped it. */
bool process_is_paused(const process *running);
/* Waits up to `patience` nanoseconds for the end, and says whether it came. */
bool process_ends_within(process *running, int64_t patience);
/* Keeps appending "2\n" to the file, until the process ends or `duration` has passed. Returns the
 * longest time for which the file stood still, since the test itself may be held up. */
int64_t process_watch_file_grow(process *running, const char *path, int64_t duration);
/* Closes its input and waits for its end. */
outcome process_wait(process *running);
/* Sends the signal, unless the process has ended, and waits with its input still open. */
outcome process_kill(process *running, int signal);

#define START_WITH(how, ...) process_start(how, LIST("batchrun", __VA_ARGS__))
#define START(...) START_WITH((launch){0}, __VA_ARGS__)
#define RUN_WITH(how, ...) process_wait(START_WITH(how, __VA_ARGS__))
#define RUN(...) process_wait(START(__VA_ARGS__))
/* The same with a list of arguments. */
process *start_batchrun(launch how, const char *const *arguments);
outcome run_batchrun(launch how, const char *const *arguments);
/* Runs a line of bash, with pipefail. */
outcome run_shell(const char *format, ...) PRINTF_LIKE(1, 2);

/* Each shows the command and its standard error if it fails, and returns the outcome. */
#define assert_exit(ended, code) assert_exit_at(__FILE__, __LINE__, ended, code, NULL)
/* Standard error must hold each of the texts. */
#define assert_exit_saying(ended, code, ...)                                                       \
    assert_exit_at(__FILE__, __LINE__, ended, code, LIST(__VA_ARGS__))
outcome assert_exit_at(const char *file, int line, outcome ended, int code,
                       const char *const *parts);

/* Polls a condition, and fails if it has not come true after four minutes. */
#define WAIT_UNTIL(condition)                                                                      \
    for (const int64_t deadline = wait_deadline(); !(condition);)                                  \
    wait_a_moment(__FILE__, __LINE__, deadline, #condition)
int64_t wait_deadline(void);
void wait_a_moment(const char *file, int line, int64_t deadline, const char *condition);
