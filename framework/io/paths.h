/* From the paths that a user wrote to the files that they mean. */
#pragma once

#include "io/remote.h"

#include <batchrun/plugin.h>

/* Replaces each pattern by the files that match it, in byte order, leaving out `protected` ones. A
 * path that exists is never a pattern. Fails if a path or a pattern names no file, and then sets
 * `*missing`, or if a path names a protected one. URLs are refused if `remote` is NULL. */
bool paths_expand(arena *pool, batchrun_list patterns, batchrun_list protected,
                  const remote_settings *remote, batchrun_list *files, bool *missing, error *err);
/* Whether two paths lead to one file that exists. */
bool paths_same_file(const char *a, const char *b);
/* Fails, saying that it is part of the job repository, if `path` leads to a protected file. */
bool paths_check_unprotected(const char *path, batchrun_list protected, error *err);
/* One name for a file, through symbolic links, even if it and its folders do not exist yet. */
const char *paths_canonical(arena *pool, const char *path);
