/* Values as the commands show them. Results live in the arena passed. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* One line that cannot move a terminal's cursor: control characters and bytes that are not UTF-8
 * become escapes such as \n and \x1b. */
const char *format_harmless(arena *pool, const char *text);
/* The columns that harmless text takes on a terminal. */
size_t format_width(const char *text);
/* As much of harmless text as fits these columns. */
const char *format_clip(arena *pool, const char *text, size_t width);

/* 1,234,567 */
const char *format_count(arena *pool, uint64_t count);
/* Rounded: 512 B, 1.5 MiB. */
const char *format_bytes(arena *pool, double bytes);
/* Rounded: 12ms, 3.4s, 5m06s, 7h08m, 9d10h. */
const char *format_duration(arena *pool, int64_t duration);
/* In the local time zone: 2027-01-02 03:04:05. */
const char *format_local_time(arena *pool, int64_t wall);
