#include "base/clock.h"

#include "base/calendar.h"

#include <stdlib.h>
#include <time.h>

/* On the steady clock. It is set before main, and never changes. */
static int64_t process_start;

__attribute__((constructor)) static void note_process_start(void)
{
    process_start = clock_steady();
}

static int64_t read_clock(clockid_t id)
{
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_calendar_now(void)
{
    const char *const text = getenv(CLOCK_NOW_VARIABLE);
    int64_t start = 0;
    return text && calendar_parse_instant(text, &start) ? start + (clock_steady() - process_start)
                                                        : clock_wall();
}

bool clock_check_calendar(error *err)
{
    const char *const text = getenv(CLOCK_NOW_VARIABLE);
    int64_t start = 0;
    if (!text || !*text || calendar_parse_instant(text, &start))
        return true;
    error_set(err, ERROR_USAGE, CLOCK_NOW_VARIABLE ": \"%s\" is not an instant", text);
    return error_hint(err, "write it as 2027-01-02T03:04:05Z, or unset the variable");
}

void clock_sleep(int64_t duration)
{
    nanosleep(&(struct timespec){duration / SECOND, duration % SECOND}, NULL);
}
