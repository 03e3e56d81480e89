/* Looks into a SQLite database, and sets one up, with the library alone. */
#pragma once

#include "support/test.h"

#include <sqlite3.h>

/* Runs a script, creating the file if need be. Returns its rows, each as "a|b\n". */
const char *sqlite_file_run(const char *path, const char *sql);
/* Runs a script that takes a lock, which lasts until the caller closes the connection. */
sqlite3 *sqlite_file_hold(const char *path, const char *sql);

#define assert_rows(path, sql, expected) assert_string_equal(sqlite_file_run(path, sql), expected)
