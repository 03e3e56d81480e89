/* URLs as text, and the parts of them that must be neither shown nor stored. */
#pragma once

#include "base/arena.h"

#define URL_MASK "***"

/* The length of the scheme if `text` starts with one and "://"; otherwise 0. */
size_t url_scheme_size(const char *text);

static inline bool url_is(const char *text)
{
    return url_scheme_size(text) > 0;
}

/* Whether it is a PostgreSQL URL, or a connection string such as "host=db dbname=shop". */
bool url_is_postgres(const char *text);

/* With URL_MASK for the user and password, and for each query value that is named like a credential
 * or a part of a signature. What is left names the object, so two signed URLs of one object give
 * the same text. A connection string gets it for its password. Anything else is returned as it is,
 * even NULL. */
const char *url_shown(arena *pool, const char *text);
/* Puts back what `url_shown` took out, as far as `donor`, a URL on the same host, has it. */
const char *url_restored(arena *pool, const char *shown, const char *donor);
