/* The one connection that all components of a step have to a database file. Two connections would
 * wait for each other's locks for ever, since a transaction stays open between checkpoints. */
#pragma once

#include "repository/database.h"

#include <pthread.h>

/* Starts the state of every SQLite component. */
typedef struct {
    const char *path;
    int64_t lock_timeout;
    struct connection *shared;
} database_options;

/* clang-format off */
#define DATABASE_OPTIONS                                                                           \
    {"database", BATCHRUN_PATH, offsetof(database_options, path), .required = true,                \
     .help = "The SQLite database file"},                                                          \
    {"lock_timeout", BATCHRUN_DURATION, offsetof(database_options, lock_timeout),                  \
     .fallback = "1m", .tuning = true,                                                             \
     .help = "How long to wait for another program's lock"}
/* clang-format on */

typedef struct connection {
    database db;
    pthread_mutex_t lock;
    batchrun_context *caller; /* who holds the lock, and hears of failures */
    unsigned users;
    bool interruptible; /* the caller lets a stop end its statements */
    bool blocked;       /* the caller has waited in vain for a lock */
    bool writing;       /* a transaction was begun, and should still be open */
    bool lost;          /* SQLite rolled it back, so no later position may be committed */
} connection;

bool connection_check(batchrun_context *context);
/* For open and close. The last user to go undoes what is not committed. */
void connection_retain(batchrun_context *context);
void connection_release(batchrun_context *context);

/* Everything below is for use between these two. Leaving returns `succeeded`. */
connection *connection_enter(batchrun_context *context);
bool connection_leave(connection *link, bool succeeded);

bool connection_file_exists(const connection *link);
/* Opens the file if that has not been done. `create` makes it and its folder if they are missing.
 */
bool connection_open(connection *link, bool create);
/* Undoes what is not committed. */
void connection_close(connection *link);
/* Opens or creates the file, and begins a transaction unless one is open. */
bool connection_begin(connection *link);
/* Does nothing if there is no transaction. */
bool connection_commit(connection *link);
void connection_roll_back(connection *link);

/* Describes the failure of SQLite's last call, and returns false. `hint` is used if the SQL or the
 * data is at fault, and may be NULL. */
bool connection_fail(connection *link, const char *hint);

/* When a reader keeps SQLite from writing its full cache out, no statement fails: the cache grows.
 * This fails if that has happened. */
bool connection_require_unblocked(connection *link);

/* These take the formats of sqlite3_mprintf, where "%w" quotes a name and %Q a text. */
bool connection_run(connection *link, const char *format, ...);
/* The caller finalizes the statement. NULL on failure. */
sqlite3_stmt *connection_prepare(connection *link, const char *hint, const char *format, ...);
/* Gives the first column of the first row, or 0 if there is no row. */
bool connection_integer(connection *link, int64_t *result, const char *format, ...);
/* Finalizes a statement whose last step gave `code`, and reports that if it is a failure. */
bool connection_finish(connection *link, sqlite3_stmt *statement, int code);
bool connection_has_table(connection *link, const char *name, bool *found);

/* Savepoints nest. Ending one undoes its changes unless `kept`. */
bool connection_savepoint(connection *link);
bool connection_end_savepoint(connection *link, bool kept);
