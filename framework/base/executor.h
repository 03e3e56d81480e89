/* Where parallel work runs. */
#pragma once

typedef void executor_work(void *argument, unsigned index);

typedef struct executor {
    /* Calls `work` once for each index below `count`, and returns when all calls have. It may run
     * them side by side or one after another, so no call may wait for another to begin. */
    void (*run)(const struct executor *, unsigned count, executor_work *work, void *argument);
} executor;

/* Runs index 0 on the caller's thread, and each other on a thread that ends with its call. */
extern const executor thread_executor;

#define EXECUTOR_SIGNAL_STACK 65536

/* For a thread that may run a plugin: calls `work` with a spare stack for signal handlers, so that
 * the program's own can still run after the stack has overflowed. */
void executor_call_guarded(executor_work *work, void *argument, unsigned index);
