/* Single values as people type them, in a job file or on a command line.
 *
 * A parser takes the whole text, apart from blanks around it and in any letter case, or returns
 * false and leaves `value` alone. A speller gives the one spelling of a value, which parses back to
 * it. Nothing here depends on the locale. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

/* true, yes, on, y or 1; false, no, off, n or 0. */
bool scalar_parse_bool(const char *text, bool *value);
/* Always decimal: 010 is ten. An underscore may stand between digits. */
bool scalar_parse_int(const char *text, int64_t *value);
/* Decimal and finite, with an optional exponent. */
bool scalar_parse_number(const char *text, double *value);
/* Bytes: 4096, 256MB, 256 MiB, 256m, 1.5GiB. Every unit is a power of 1024. */
bool scalar_parse_size(const char *text, int64_t *value);
/* Nanoseconds: 500ms, 1h30m, 2 d, 1.5 hours. Only zero needs no unit. */
bool scalar_parse_duration(const char *text, int64_t *value);

const char *scalar_spell_bool(bool value);
const char *scalar_spell_int(arena *pool, int64_t value);
const char *scalar_spell_number(arena *pool, double value);
/* In the largest unit that divides it: 16MiB, 1536KiB, 100B. Not for negative values. */
const char *scalar_spell_size(arena *pool, int64_t value);
/* From days down: 1h30m, 1s500ms, 0s. Not for negative values. */
const char *scalar_spell_duration(arena *pool, int64_t value);

/* What a type is called: "size". */
const char *scalar_type_name(batchrun_type type);
/* How to write one of the five types above, for a hint; NULL for any other. */
const char *scalar_type_hint(batchrun_type type);
