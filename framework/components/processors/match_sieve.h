/* From a pattern to a simpler one that finds, in a whole chunk, the records worth trying. */
#pragma once

#include "base/arena.h"

/* `pattern` is a valid PCRE2 pattern over UTF-8. Returns a pattern over bytes that is found inside
 * every text in which `pattern` is, whatever lies around that text. NULL if none is known. */
const char *match_sieve(arena *pool, const char *pattern, bool ignore_case);
