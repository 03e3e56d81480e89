#include "base/executor.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

/* Below the size of a huge page, so that a stack is resident only as far as it is used. */
#define STACK_SIZE MIB

typedef struct {
    executor_work *work;
    void *argument;
    unsigned index;
    bool started;
    pthread_t thread;
} assignment;

void executor_call_guarded(executor_work *work, void *argument, unsigned index)
{
    const stack_t spare = {.ss_sp = memory_resize(NULL, EXECUTOR_SIGNAL_STACK, 1),
                           .ss_size = EXECUTOR_SIGNAL_STACK};
    stack_t earlier;
    const bool set = sigaltstack(&spare, &earlier) == 0;
    work(argument, index);
    if (set)
        sigaltstack(&earlier, NULL);
    free(spare.ss_sp);
}

static void *carry_out(void *argument)
{
    const assignment *const task = argument;
    executor_call_guarded(task->work, task->argument, task->index);
    return NULL;
}

static void run_on_threads(const executor *self, unsigned count, executor_work *work,
                           void *argument)
{
    (void)self;
    assignment *const tasks = memory_zeroed(count, sizeof *tasks);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (unsigned i = 0; i < count; i++) {
        tasks[i] = (assignment){.work = work, .argument = argument, .index = i};
        tasks[i].started =
            i && !pthread_create(&tasks[i].thread, &attributes, carry_out, tasks + i);
    }
    pthread_attr_destroy(&attributes);
    for (unsigned i = 0; i < count; i++) {
        if (tasks[i].started)
            pthread_join(tasks[i].thread, NULL);
        else
            work(argument, i);
    }
    free(tasks);
}

const executor thread_executor = {run_on_threads};
