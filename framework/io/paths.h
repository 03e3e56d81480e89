/* From the paths that a user wrote to the files that they mean. */
#pragma once

#include "io/remote.h"

#include <batchrun/plugin.h>

typedef struct {
    batchrun_list files;
    uint64_t bytes; /* of them all; 0 unless each is a regular, local file */
    bool missing;   /* a path or a pattern named no file */
} path_listing;

/* Replaces each pattern by the files that match it, in byte order, leaving out `protected` ones. A
 * path that exists is never a pattern. Fails if a path or a pattern names no file, or if a path
 * names a protected one. URLs are refused if `remote` is NULL. */
bool paths_expand(arena *pool, batchrun_list patterns, batchrun_list protected,
                  const remote_settings *remote, path_listing *listing, error *err);
/* Whether two paths lead to one file that exists. */
bool paths_same_file(const char *a, const char *b);
/* Whether it is - or leads to a pipe, a device or the like. */
bool paths_is_stream(const char *path);
/* Fails, saying that it is part of the job repository, if `path` leads to a protected file. */
bool paths_check_unprotected(const char *path, batchrun_list protected, error *err);
/* One name for a file, through symbolic links, even if it and its folders do not exist yet. */
const char *paths_canonical(arena *pool, const char *path);
