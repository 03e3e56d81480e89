/* Runs the target that FUZZ_TARGET names under libFuzzer, for FUZZ_SECONDS of CPU time. It first
 * writes the target's seeds to the folder FUZZ_CORPUS, if that is set. Without a target it lists
 * their names.
 *
 * libFuzzer's own limits are in wall time, which means little on a busy machine. */
#include "fuzz/fuzz.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { HANG_SECONDS = 20 };

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Global, because libFuzzer passes nothing from one call to the next. */
static const fuzz_target *chosen;
static timer_t hang_timer;

static timer_t cpu_timer(int signal)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
    MUST(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
    return timer;
}

static void set_timer(timer_t timer, long seconds)
{
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL) == 0);
}

static const fuzz_target *find_target(const char *name)
{
    for (const fuzz_target *const *target = fuzz_targets; *target; target++)
        if (!name)
            puts((*target)->name);
        else if (!strcmp((*target)->name, name))
            return *target;
    if (name)
        fprintf(stderr, "there is no fuzz target \"%s\"\n", name);
    exit(name ? 2 : 0);
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    chosen = find_target(getenv("FUZZ_TARGET"));
    const char *const corpus = getenv("FUZZ_CORPUS"), *const seconds = getenv("FUZZ_SECONDS");
    for (size_t i = 0; corpus && chosen->seeds[i]; i++)
        write_text(text_format("%s/seed-%zu", corpus, i), chosen->seeds[i]);
    MUST(setenv("CMOCKA_TEST_ABORT", "1", 1) == 0);
    hang_timer = cpu_timer(SIGABRT);
    /* On this signal libFuzzer ends well, with its figures. */
    if (seconds)
        set_timer(cpu_timer(SIGUSR1), strtol(seconds, NULL, 10));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    set_timer(hang_timer, HANG_SECONDS);
    fuzz_run(chosen, (batchrun_slice){(const char *)data, size});
    return 0;
}
