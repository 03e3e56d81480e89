/* SQL's `text REGEXP pattern`, on PCRE2. */
#pragma once

#include <sqlite3.h>

/* Returns SQLite's result code. */
int sql_regexp_register(sqlite3 *connection);
