#include "cli/console.h"

#include "base/file.h"
#include "base/memory.h"
#include "cli/format.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define OUTPUT_BATCH (64 * KIB)

bool console_secure_descriptors(error *err)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return error_system(err, errno, "cannot open /dev/null");
    return true;
}

static PRINTF_LIKE(2, 0) const
    char *harmless_line(arena *pool, const char *format, va_list arguments)
{
    return arena_format(pool, "%s\n",
                        format_harmless(pool, arena_format_list(pool, format, arguments)));
}

void console_raw(const char *text)
{
    error nowhere_to_report;
    file_write(STDERR_FILENO, "standard error", text, strlen(text), &nowhere_to_report);
}

void console_line(const char *format, ...)
{
    arena pool = {0};
    va_list arguments;
    va_start(arguments, format);
    console_raw(harmless_line(&pool, format, arguments));
    va_end(arguments);
    arena_free(&pool);
}

void console_complain(const char *message, const char *hint)
{
    console_line("batchrun: %s", message);
    if (hint && hint[0])
        console_line("  hint: %s", hint);
}

static void flush(output *out)
{
    out->failed = out->failed || !file_write(STDOUT_FILENO, "standard output", out->pending.data,
                                             out->pending.size, &out->failure);
    out->pending.size = 0;
}

static int add_bytes(const char *data, size_t size, void *context)
{
    output *const out = context;
    buffer_add(&out->pending, data, size);
    if (out->pending.size >= OUTPUT_BATCH)
        flush(out);
    return 0;
}

void output_raw(output *out, const char *text)
{
    add_bytes(text, strlen(text), out);
}

void output_line(output *out, const char *format, ...)
{
    arena pool = {0};
    va_list arguments;
    va_start(arguments, format);
    output_raw(out, harmless_line(&pool, format, arguments));
    va_end(arguments);
    arena_free(&pool);
}

static void add_json(output *out, json_t *value)
{
    if (json_dump_callback(value, add_bytes, out, 0) != 0 && !out->failed)
        out->failed = !error_system(&out->failure, ENOMEM, "cannot make the JSON report");
    json_decref(value);
}

void output_json(output *out, json_t *value)
{
    add_json(out, value);
    output_raw(out, "\n");
}

void output_json_item(output *out, json_t *value)
{
    output_raw(out, out->items++ ? ",\n " : "[");
    add_json(out, value);
}

void output_json_end(output *out)
{
    output_raw(out, out->items ? "]\n" : "[]\n");
    out->items = 0;
}

bool output_close(output *out)
{
    flush(out);
    buffer_free(&out->pending);
    /* The usual hints speak of resuming, which would run a completed job again. */
    return !out->failed ||
           error_hint(&out->failure, "the report is incomplete; check where standard output goes");
}
