#include "base/path.h"

#include <string.h>

const char *path_absolute(arena *pool, const char *folder, const char *path)
{
    char *const joined = arena_format(pool, "%s/%s", path[0] == '/' ? "" : folder, path);
    char *end = joined;
    for (const char *at = joined; *at;) {
        if (at[0] == '/' && at[1] == '/')
            at += 1;
        else if (at[0] == '/' && at[1] == '.' && (at[2] == '/' || !at[2]))
            at += 2;
        else
            *end++ = *at++;
    }
    *end = '\0';
    return joined[0] ? joined : "/";
}

const char *path_folder(arena *pool, const char *path)
{
    const size_t size = (size_t)(path_name(path) - path);
    return size > 1 ? arena_copy(pool, path, size - 1) : "/";
}

const char *path_name(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int path_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *path_escape(arena *pool, const char *text, const char *characters)
{
    char *const escaped = arena_array(pool, 2, strlen(text) + 1);
    for (char *end = escaped; *text; text++) {
        if (strchr(characters, *text))
            *end++ = '\\';
        *end++ = *text;
    }
    return escaped;
}

static bool is_escape(const char *at)
{
    return at[0] == '\\' && at[1] && strchr(PATH_SPECIAL, at[1]);
}

const char *path_unescape(arena *pool, const char *pattern)
{
    if (!strchr(pattern, '\\'))
        return pattern;
    char *const path = arena_array(pool, 1, strlen(pattern) + 1);
    for (char *end = path; *pattern; pattern++) {
        pattern += is_escape(pattern);
        *end++ = *pattern;
    }
    return path;
}

const char *path_wildcard(const char *pattern)
{
    for (const char *at = pattern; *at; at += 1 + is_escape(at))
        if (strchr("*?[", *at))
            return at;
    return NULL;
}
