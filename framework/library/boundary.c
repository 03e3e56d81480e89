#include "library/boundary.h"

#include <stdio.h>
#include <string.h>

batchrun_outcome boundary_outcome(error_class class)
{
    switch (class) {
    case ERROR_USAGE:
        return BATCHRUN_OUTCOME_REFUSED;
    case ERROR_BUSY:
        return BATCHRUN_OUTCOME_BUSY;
    case ERROR_STOPPED:
        return BATCHRUN_OUTCOME_STOPPED;
    default:
        return BATCHRUN_OUTCOME_FAILED;
    }
}

bool boundary_fail(batchrun_error *told, const error *err)
{
    if (told) {
        told->outcome = boundary_outcome(err->class);
        (void)snprintf(told->message, sizeof told->message, "%s", err->message);
        (void)snprintf(told->hint, sizeof told->hint, "%s", err->hint);
    }
    return false;
}

PRINTF_LIKE(3, 0)
static void describe(batchrun_error *told, error_class class, const char *format, va_list arguments)
{
    error err;
    error_set_list(&err, class, format, arguments);
    boundary_fail(told, &err);
}

bool boundary_refuse(batchrun_error *told, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(told, ERROR_USAGE, format, arguments);
    va_end(arguments);
    return false;
}

bool batchrun_error_set(batchrun_error *told, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(told, ERROR_FATAL, format, arguments);
    va_end(arguments);
    return false;
}

bool boundary_adopt(void *whole, size_t size, const void *given, const char *name,
                    batchrun_error *told)
{
    const size_t stamp = given ? *(const size_t *)given : 0;
    memset(whole, 0, size);
    if (stamp < sizeof stamp || stamp % sizeof(void *))
        return boundary_refuse(told, "a %s is needed, with its `size` set to its sizeof", name);
    if (stamp > size)
        return boundary_refuse(told, "this %s is from a newer header; update libbatchrun", name);
    memcpy(whole, given, stamp);
    return true;
}

bool boundary_adopt_handlers(batchrun_handlers *whole, const batchrun_handlers *given,
                             batchrun_error *told)
{
    return boundary_adopt(whole, sizeof *whole, given, "batchrun_handlers", told) &&
           (whole->process || boundary_refuse(told, "the handlers need a `process` function"));
}

bool boundary_adopt_retry(backoff *policy, const batchrun_retry *given, batchrun_error *told)
{
    batchrun_retry whole = {0};
    if (given && !boundary_adopt(&whole, sizeof whole, given, "batchrun_retry", told))
        return false;
    *policy = (backoff){whole.attempts,
                        whole.delay,
                        whole.max_delay,
                        whole.max_elapsed,
                        whole.multiplier == 0 ? 1 : whole.multiplier,
                        whole.jitter};
    if (whole.attempts < 0 || whole.delay < 0 || whole.max_delay < 0 || whole.max_elapsed < 0)
        return boundary_refuse(told, "attempts and times cannot be negative");
    return (policy->multiplier >= 1 && whole.jitter >= 0 && whole.jitter <= 1) ||
           boundary_refuse(told, "the multiplier must be at least 1, and jitter from 0 to 1");
}

const batchrun_error *boundary_explained(batchrun_error *failure)
{
    if (!failure->message[0])
        batchrun_error_set(failure, "it failed without saying why");
    return failure;
}
