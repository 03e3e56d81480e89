/* A connection to a SQLite database, whose failures are errors that name the file and the cure.
 * A database that stays locked gives ERROR_TRANSIENT. One thread at a time may use a connection. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

#include <sqlite3.h>

typedef struct {
    sqlite3 *handle;
    const char *path;
    int64_t patience;      /* how long to wait for another connection's lock; a minute at first */
    int64_t waiting_since; /* for that lock */
    bool opened;
    bool damaged; /* a failure came from a file that is not a sound database */
} database;

/* `path` is absolute. It must outlive the connection, and `db` must not move. Opening changes
 * nothing in the file, but `create` makes an empty one if there is none. */
bool database_open(database *db, const char *path, bool create, error *err);
/* Accepts one that is zeroed or failed to open. */
void database_close(database *db);

/* For those who call SQLite themselves: describes the failure `code` of the last call, and returns
 * false. */
bool database_fail(database *db, int code, int last_errno, error *err);
/* The busy handler that a connection starts with. `context` is the database. */
int database_wait_for_lock(void *context, int earlier_calls);

/* A value for a statement's parameter. Its bytes are borrowed until the statement has run. */
typedef struct {
    int type; /* SQLITE_INTEGER, SQLITE_TEXT or SQLITE_BLOB */
    int64_t integer;
    batchrun_slice bytes;
} sql_value;

typedef struct {
    const sql_value *items;
    size_t count;
} sql_values;

/* The values of ?1, ?2 and so on. Those past the statement's last parameter are ignored. */
#define SQL_VALUES(...)                                                                            \
    ((sql_values){(const sql_value[]){__VA_ARGS__},                                                \
                  sizeof((const sql_value[]){__VA_ARGS__}) / sizeof(sql_value)})
#define SQL_NO_VALUES ((sql_values){0})

sql_value sql_integer(int64_t integer);
/* NULL gives SQL's NULL. */
sql_value sql_text(const char *text);
sql_value sql_blob(batchrun_slice bytes);

/* A copy of a row's column. SQL's NULL gives NULL. */
const char *sql_column_text(arena *pool, sqlite3_stmt *row, int column);

/* Takes one row, and returns whether it wants the next. It may run other statements. */
typedef bool sql_row_visitor(void *context, sqlite3_stmt *row);

/* Each of these runs one statement, which stays prepared for the next call with the same text. */
bool database_query(database *db, const char *sql, sql_values values, sql_row_visitor *visit,
                    void *context, error *err);
/* Gives the first column of the first row, or 0 if there is no row. */
bool database_integer(database *db, const char *sql, sql_values values, int64_t *result,
                      error *err);

/* Runs any number of statements that have no parameters. */
bool database_script(database *db, const char *sql, error *err);

/* Takes the write lock at once: a transaction that reads first cannot wait for it later. */
bool database_begin_write(database *db, error *err);
bool database_begin_read(database *db, error *err);
/* Commits if `succeeded`, and otherwise rolls back and leaves `err` alone. Returns whether it
 * committed. No transaction is open afterwards. */
bool database_end(database *db, bool succeeded, error *err);
