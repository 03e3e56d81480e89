#include "cli/signals.h"

#include "base/clock.h"

#include <signal.h>
#include <stddef.h>

/* timeout(1) signals the process and then its group, and a hang-up comes from both the terminal and
 * the shell. The same signal again this soon is an echo, not a second request. */
#define ECHO_TIME (50 * MILLISECOND)

static struct {
    atomic_int number;
    _Atomic int64_t time;
} caught;

static void end_by(int number)
{
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void request_stop(int number)
{
    const int64_t now = clock_steady();
    int64_t first_time = 0;
    if (atomic_compare_exchange_strong(&caught.time, &first_time, now)) {
        atomic_store(&caught.number, number);
        return;
    }
    const int first = atomic_load(&caught.number);
    if (now - first_time > ECHO_TIME || (first > 0 && first != number))
        end_by(number);
}

void signals_ignore_write_faults(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* If our parent left it ignored, the kernel would drop the exit codes of our programs. */
    (void)signal(SIGCHLD, SIG_DFL);
}

atomic_int *signals_catch_stop(void)
{
#ifdef __SANITIZE_THREAD__
    /* ThreadSanitizer loses a signal that comes as a thread begins its first wait. */
    clock_sleep(0);
#endif
    /* Without SA_RESTART, so that a call that waits on a pipe returns and sees the flag. */
    struct sigaction action = {.sa_handler = request_stop};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    return &caught.number;
}

void signals_note_caught(int number)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    (void)signal(number, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &blocked, NULL);
    atomic_store(&caught.number, number);
}

void signals_end_if_caught(void)
{
    const int number = atomic_load(&caught.number);
    if (number > 0)
        end_by(number);
}
