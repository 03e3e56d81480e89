/* SQLite's functions that return NULL when memory runs out, where that would pass for a null value
 * or for no SQL at all. These end the process instead, like those of base/memory.h. `make lint`
 * refuses the unchecked ones. */
#pragma once

#include "base/memory.h"

#include <sqlite3.h>
#include <stdbool.h>

/* NULL only for a null. */
static inline const char *checked_value_text(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_NULL
               ? NULL
               : (const char *)memory_required(sqlite3_value_text(value));
}

static inline const char *checked_column_text(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL
               ? NULL
               : (const char *)memory_required(sqlite3_column_text(row, column));
}

/* NULL only for a null or for no bytes. */
static inline const void *checked_value_blob(sqlite3_value *value)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return checked_value_text(value);
    return sqlite3_value_bytes(value) ? memory_required(sqlite3_value_blob(value)) : NULL;
}

static inline const void *checked_column_blob(sqlite3_stmt *row, int column)
{
    if (sqlite3_column_type(row, column) != SQLITE_BLOB)
        return checked_column_text(row, column);
    return sqlite3_column_bytes(row, column) ? memory_required(sqlite3_column_blob(row, column))
                                             : NULL;
}

#define checked_column_name(row, column) memory_required(sqlite3_column_name(row, column))
#define checked_mprintf(...) memory_required(sqlite3_mprintf(__VA_ARGS__))
#define checked_vmprintf(format, arguments) memory_required(sqlite3_vmprintf(format, arguments))

/* NULL only if nothing was appended. */
static inline char *checked_str_finish(sqlite3_str *text)
{
    const bool expected = sqlite3_str_errcode(text) != SQLITE_OK || sqlite3_str_length(text);
    char *const finished = sqlite3_str_finish(text);
    return expected ? memory_required(finished) : finished;
}
