/* File names as text. Nothing here touches the file system. */
#pragma once

#include "base/arena.h"

/* `path` as seen from the absolute `folder`, without "." parts or doubled slashes. A ".." stays,
 * since what it means depends on symbolic links. */
const char *path_absolute(arena *pool, const char *folder, const char *path);
/* Of an absolute path. */
const char *path_folder(arena *pool, const char *path);
/* The part after the last slash; points into `path`. */
const char *path_name(const char *path);
/* For qsort and bsearch over an array of paths: byte order. */
int path_compare(const void *a, const void *b);
