/* The SQL functions of plugins, which know nothing of SQLite. */
#pragma once

#include <batchrun/plugin.h>

#include <sqlite3.h>

/* `functions` ends with NULL, or is NULL, and must outlive the connection. Returns SQLite's code.
 */
int sql_functions_register(sqlite3 *connection, const batchrun_function *const *functions);
