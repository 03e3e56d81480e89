/* Errors and structs as they cross between a program and the library. */
#pragma once

#include "base/backoff.h"
#include "base/error.h"

#include <batchrun/batchrun.h>

#define BOUNDARY_LEFT_WAITING "it was still waiting at the close"

batchrun_outcome boundary_outcome(error_class class);
/* Copies an error to the caller's, which may be NULL, and returns false. */
bool boundary_fail(batchrun_error *told, const error *err);
/* The same for a mistake in a call. */
bool boundary_refuse(batchrun_error *told, const char *format, ...) PRINTF_LIKE(2, 3);
/* Copies a struct of the type `name` that starts with its size, with zeros for what the caller's
 * header did not have. */
bool boundary_adopt(void *whole, size_t size, const void *given, const char *name,
                    batchrun_error *told);
bool boundary_adopt_handlers(batchrun_handlers *whole, const batchrun_handlers *given,
                             batchrun_error *told);
/* `given` may be NULL. */
bool boundary_adopt_retry(backoff *policy, const batchrun_retry *given, batchrun_error *told);
/* Completes the error that a `process` handler has left, and returns it. */
const batchrun_error *boundary_explained(batchrun_error *failure);

/* Readies an error for a callback, which may fail without describing why. */
static inline void boundary_clear(batchrun_error *told)
{
    told->outcome = BATCHRUN_OUTCOME_FAILED;
    told->message[0] = told->hint[0] = '\0';
}
