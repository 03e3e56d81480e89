#include "spec/secret_file.h"

#include "base/memory.h"
#include "base/slice.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MOST_BYTES (64 * KIB)

/* Reads one byte more than is allowed, if there is one. */
static bool read_start(const char *path, char *text, size_t *size, error *err)
{
    FILE *const file = fopen(path, "re");
    if (!file)
        return error_system(err, errno, "cannot open %s", path);
    *size = fread(text, 1, MOST_BYTES + 1, file);
    const bool read = !ferror(file) || error_system(err, errno, "cannot read %s", path);
    (void)fclose(file);
    return read;
}

static const char *bare_text(char *text, size_t size)
{
    if (size && text[size - 1] == '\n')
        text[size - (size > 1 && text[size - 2] == '\r' ? 2 : 1)] = '\0';
    return text + slice_mark_size(slice_of(text));
}

const char *secret_file_read(arena *pool, const char *path, error *err)
{
    char *const bytes = ARENA_NEW(pool, char, MOST_BYTES + 2);
    size_t size = 0;
    if (!read_start(path, bytes, &size, err))
        return NULL;
    const bool has_nul = strlen(bytes) < size;
    const char *const text = bare_text(bytes, size);
    if (size > MOST_BYTES)
        error_set(err, ERROR_USAGE, "%s is larger than %zu KiB", path, MOST_BYTES / KIB);
    else if (has_nul)
        error_set(err, ERROR_USAGE, "%s holds a NUL byte; save it as UTF-8 text", path);
    else if (!*text)
        error_set(err, ERROR_USAGE, "%s is empty", path);
    else
        return text;
    return NULL;
}
