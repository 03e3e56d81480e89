/* Connections that run a job's own SQL. */
#pragma once

#include "base/arena.h"
#include "repository/database.h"

/* As `database_open`, with REGEXP and the plugins' functions, and with double quotes only for
 * names. */
bool sql_connection_open(const batchrun_run *run, database *db, const char *path, bool create,
                         error *err);

/* The hint for an error `message` whose cause is text in double quotes in one of the database's own
 * views or triggers, which older programs accept. NULL for any other. */
const char *sql_connection_blame_schema(arena *pool, sqlite3 *handle, const char *message);

typedef enum { SQL_USE_LOOKUP = 1, SQL_USE_WRITE = 2 } sql_use;

/* For check: notes how the component uses a database. Fails if one step would both write to it and
 * look things up in it, where each would wait for the other's lock. */
bool sql_connection_declare(batchrun_context *context, const char *path, sql_use use);
