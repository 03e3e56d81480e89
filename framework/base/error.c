#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void add_text(error *err, const char *text)
{
    const size_t used = strlen(err->message);
    const size_t size = strnlen(text, sizeof err->message - used - 1);
    memcpy(err->message + used, text, size);
    err->message[used + size] = '\0';
}

bool error_set_list(error *err, error_class class, const char *format, va_list arguments)
{
    err->class = class;
    err->hint[0] = err->step[0] = '\0';
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    return false;
}

bool error_set(error *err, error_class class, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(err, class, format, arguments);
    va_end(arguments);
    return false;
}

static const char *system_hint(int code)
{
    switch (code) {
    case ENOSPC:
    case EDQUOT:
        return "free some space there, then run the same command to resume";
    case EFBIG:
        return "raise the limit on file size (ulimit -f), then run the same command to resume";
    case EMFILE:
    case ENFILE:
        return "raise the limit on open files (ulimit -n), then run the same command to resume";
    case EACCES:
    case EPERM:
        return "give this user access to it, then run the same command again";
    case EROFS:
        return "make that file system writable, or choose another place";
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
        return "check the path, then run the command again";
    case EISDIR:
        return "name a file, not a folder";
    case ENOMEM:
        return "lower the job's memory, or raise the process's limit (ulimit -v)";
    case EPIPE:
        return "the program that reads this output ended before it had read everything";
    default:
        return "run the same command to resume once the cause is gone";
    }
}

bool error_system(error *err, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(err, ERROR_FATAL, format, arguments);
    va_end(arguments);
    char text[128];
    add_text(err, ": ");
    add_text(err, strerror_r(code, text, sizeof text));
    return error_hint(err, "%s", system_hint(code));
}

bool error_stopped(error *err)
{
    error_set(err, ERROR_STOPPED, "stopped");
    return error_hint(err, "run the same command to resume");
}

bool error_hint(error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool error_wrap(error *err, const char *format, ...)
{
    char inner[sizeof err->message];
    memcpy(inner, err->message, sizeof inner);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    add_text(err, ": ");
    add_text(err, inner);
    return false;
}

bool error_in_step(error *err, const char *step)
{
    (void)snprintf(err->step, sizeof err->step, "%s", step ?: "");
    return false;
}
