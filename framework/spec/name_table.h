/* A map from names to numbers, so that a long job file loads in linear time. */
#pragma once

#include "base/arena.h"

/* A zeroed table is empty. The names are borrowed. */
typedef struct name_table {
    struct name_slot *slots;
    size_t capacity;
    size_t count;
} name_table;

/* Replaces the number if the name has one. */
void name_table_set(arena *pool, name_table *table, const char *name, size_t number);
/* -1 if the name has no number. */
ptrdiff_t name_table_get(const name_table *table, const char *name);
