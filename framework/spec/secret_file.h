/* A file that holds one secret. */
#pragma once

#include "base/arena.h"

/* The text of a file or pipe, without a byte order mark and the final line end. NULL on failure,
 * with a message that quotes none of it. */
const char *secret_file_read(arena *pool, const char *path, error *err);
