/* The files that lie in a drop folder. */
#pragma once

#include "base/arena.h"
#include "io/source.h"

#include <batchrun/plugin.h>
#include <stdatomic.h>

typedef struct {
    const char *path;
    int64_t modified;       /* wall clock */
    int64_t changed;        /* on the steady clock; never later than the look at it */
    source_version version; /* its value is 0 if there is no regular file */
} dropped_file;

/* Fails unless the file is there or is known not to be. */
bool dropped_file_look(const char *path, dropped_file *file, error *err);
/* The regular files in a folder or that match a pattern, oldest first, without those whose names
 * say that they are hidden or partial. A folder that does not exist is an error. */
bool dropped_files_list(arena *pool, const char *pattern, batchrun_list protected,
                        dropped_file **files, size_t *count, error *err);
/* Waits, if that takes only seconds, until the file has been unchanged for `settle`, and gives its
 * fingerprint. `*content` is NULL if it has not settled, or has changed or gone since the look. */
bool dropped_file_content(arena *pool, const dropped_file *file, int64_t settle,
                          const atomic_int *stop, const char **content, error *err);
