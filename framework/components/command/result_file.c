#include "components/command/result_file.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/slice.h"
#include "base/text.h"
#include "components/failure.h"
#include "components/records/value.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_BYTES (64 * KIB)
#define MOST_LINES 256
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

bool result_file_open(batchrun_context *context, result_file *file)
{
    error err;
    file->fd = memfd_create("results", MFD_CLOEXEC);
    if (file->fd < 0 && !error_system(&err, errno, "cannot make the file for BATCHRUN_RESULTS"))
        return component_fail(context, &err);
    (void)snprintf(file->path, sizeof file->path, "/proc/%d/fd/%d", getpid(), file->fd);
    return true;
}

static bool publish_line(batchrun_context *context, char *line)
{
    const size_t key_size = strspn(line, KEY_CHARACTERS);
    if (!key_size || line[key_size] != '=')
        return context->host->fail(
            context, BATCHRUN_FATAL, "write key=value, with letters, digits, _ and - in the key",
            "the line %s in BATCHRUN_RESULTS is not a result", value_quote(slice_of(line)).text);
    line[key_size] = '\0';
    context->host->set_result(context, line, line + key_size + 1, NULL);
    return true;
}

static bool publish_text(batchrun_context *context, char *text, size_t size)
{
    const batchrun_slice all = {text, size};
    if (size > MOST_BYTES || text_count_line_feeds(CPU_PORTABLE, all) > MOST_LINES)
        return context->host->fail(context, BATCHRUN_FATAL, "pass larger data in a file of its own",
                                   "BATCHRUN_RESULTS holds more than %d lines or %zu KiB",
                                   MOST_LINES, MOST_BYTES / KIB);
    if (memchr(text, '\0', size) || text_valid_utf8(CPU_PORTABLE, all) != size)
        return context->host->fail(context, BATCHRUN_FATAL, "write key=value lines in UTF-8",
                                   "BATCHRUN_RESULTS does not hold text");
    text[size] = '\0';
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        if (!publish_line(context, line))
            return false;
    return true;
}

bool result_file_publish(batchrun_context *context, const result_file *file)
{
    arena pool = {0};
    char *const text = arena_bytes(&pool, MOST_BYTES + 1);
    size_t size = 0;
    error err;
    const bool ok = file_read_at(file->fd, "BATCHRUN_RESULTS", text, MOST_BYTES + 1, 0, &size, &err)
                        ? publish_text(context, text, size)
                        : component_fail(context, &err);
    arena_free(&pool);
    return ok;
}

void result_file_close(const result_file *file)
{
    close(file->fd);
}
