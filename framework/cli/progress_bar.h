/* The line that shows how far a step is. */
#pragma once

#include "engine/listener.h"

/* Harmless text of at most `width` columns. What matters least is left out first. */
const char *progress_bar_line(arena *pool, const step_progress *progress, size_t width);
/* `before` and then "310 MiB/s", for the work of this execution; "" if it is too early to tell. */
const char *progress_rate(arena *pool, const char *before, const step_progress *progress);
