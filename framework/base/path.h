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

/* In a pattern, a backslash before one of these makes it text. */
#define PATH_SPECIAL "*?[\\"
/* `text` with a backslash before each of `characters`. */
const char *path_escape(arena *pool, const char *text, const char *characters);
/* A pattern without its escapes: the path that it spells. */
const char *path_unescape(arena *pool, const char *pattern);
/* The first wildcard of a pattern, or NULL if it has none. */
const char *path_wildcard(const char *pattern);
