/* Errors as values: a class, a message that each layer may prefix with a place, and a hint. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

typedef enum {
    ERROR_FATAL,      /* the work failed; the same command resumes it */
    ERROR_TRANSIENT,  /* fatal unless a retry passes */
    ERROR_BAD_RECORD, /* fatal unless the record may be skipped */
    ERROR_USAGE,      /* wrong usage or job file, or a refusal; nothing ran */
    ERROR_BUSY,       /* the instance is running in another process */
    ERROR_STOPPED,    /* a stop was asked for */
    ERROR_UNDONE,     /* fatal unless a retry from the last checkpoint passes */
} error_class;

typedef struct {
    error_class class;
    char message[1536];
    char hint[512]; /* empty if there is none */
    char step[256]; /* the step that is blamed, for a log; or empty */
} error;

/* Whether the work was only cut short, so that no failure is to be routed or announced. */
static inline bool error_interrupts(const error *err)
{
    return err->class == ERROR_STOPPED || err->class == ERROR_UNDONE;
}

/* All of these return false, so that `return error_set(...)` ends a function that failed. */

/* Replaces class and message, and clears the hint and the step. */
bool error_set(error *err, error_class class, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_set_list(error *err, error_class class, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);
/* A fatal error that ends with the text of the errno value `code`, and has a hint that suits it. */
bool error_system(error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_stopped(error *err);
bool error_hint(error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts a place and ": " before the message. */
bool error_wrap(error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Names the step, which may be NULL, and leaves the message as it is. */
bool error_in_step(error *err, const char *step);
