/* Counts a file's lines and finds the longest, on four threads that this program starts. */
#include <batchrun/batchrun.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { TASKS = 4 };

typedef struct {
    pthread_t thread;
    void (*task)(void *);
    void *argument;
} worker;

typedef struct {
    worker workers[TASKS];
    int started;
    size_t longest[TASKS];
} search;

static void *work(void *argument)
{
    worker *self = argument;
    self->task(self->argument);
    return NULL;
}

static bool submit(void *context, void (*task)(void *), void *argument, batchrun_error *error)
{
    search *self = context;
    worker *next = &self->workers[self->started];
    *next = (worker){.task = task, .argument = argument};
    if (pthread_create(&next->thread, NULL, work, next))
        return batchrun_error_set(error, "cannot start a thread");
    self->started++;
    return true;
}

static bool consume(void *context, unsigned task, batchrun_slice line, batchrun_error *error)
{
    search *self = context;
    (void)error;
    if (line.size > self->longest[task])
        self->longest[task] = line.size;
    return true;
}

int main(int count, char **arguments)
{
    search self = {0};
    batchrun_ranges ranges = {sizeof ranges, &self, .path = count > 1 ? arguments[1] : NULL,
                              .consume = consume, .submit = submit, .parallelism = TASKS};
    batchrun_error error;
    uint64_t lines = 0;
    bool ok = batchrun_process_ranges(&ranges, &lines, &error);
    size_t longest = 0;
    for (int i = 0; i < self.started; i++) {
        pthread_join(self.workers[i].thread, NULL);
        longest = self.longest[i] > longest ? self.longest[i] : longest;
    }
    if (ok)
        printf("%llu lines; the longest has %zu bytes\n", (unsigned long long)lines, longest);
    else
        puts(error.message);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
