/* A component's connection and its transaction. A step's writers share one for each address, since
 * two would wait for each other's locks for ever: a transaction stays open between checkpoints. */
#pragma once

#include "modules/postgres/connection.h"

#include <pthread.h>
#include <stddef.h>

typedef struct {
    const char *address;
    int64_t lock_timeout;
    struct session *session;
} server_options;

/* clang-format off */
#define SERVER_OPTIONS(at)                                                                         \
    {"database", BATCHRUN_TEXT, (at) + offsetof(server_options, address), .required = true,        \
     .help = "A postgresql:// URL or a connection string"},                                        \
    {"lock_timeout", BATCHRUN_DURATION, (at) + offsetof(server_options, lock_timeout),             \
     .fallback = "1m", .tuning = true, .help = "How long to wait for another program's lock"}
/* clang-format on */

typedef struct session {
    postgres_connection link;
    pthread_mutex_t lock;
    batchrun_context *caller; /* who holds the lock, and hears of failures */
    const server_options *options;
    arena pool; /* until the caller leaves */
    error err;  /* for calls on `link` */
    unsigned users;
    uint64_t connections, transactions; /* how many there have been */
    bool writing;                       /* a transaction is open */
    bool lost; /* it ended by itself, so no later position may be committed */
} session;

/* A `shared` session is one for all of the step's components that have this address. */
bool session_check(batchrun_context *context, server_options *options, bool shared);
/* The last user to go closes the connection, which undoes what is not committed. */
void session_retain(const server_options *options);
void session_release(const server_options *options);

/* Everything below is for use between these two. Leaving returns `succeeded`. */
session *session_enter(batchrun_context *context, const server_options *options);
bool session_leave(session *self, bool succeeded);

/* Connects, unless that has been done. */
bool session_connect(session *self);
/* Connects, and begins a transaction unless one is open. */
bool session_begin(session *self);
/* Does nothing if there is no transaction. */
bool session_commit(session *self);
/* Undoes and forgets the transaction, even one that was lost. It leaves `err` as it is. */
void session_roll_back(session *self);

/* Passes `err` on to the host, and returns false. A transient failure that took the transaction
 * with it becomes BATCHRUN_UNDONE. */
bool session_fail(session *self);

bool session_run(session *self, const char *format, ...) PRINTF_LIKE(2, 3);
/* NULL on failure. Release with postgres_clear. */
PGresult *session_query(session *self, const char *sql, postgres_values values);
/* The first column of the first row, until the caller leaves; NULL if there is none. */
bool session_text(session *self, const char **found, const char *sql, postgres_values values);
typedef void row_visitor(const postgres_connection *link, const PGresult *row, void *argument);
/* Visits a statement's rows as they arrive. A failure is left in `err`, for session_fail. */
bool session_stream(session *self, const char *sql, postgres_values values, row_visitor *visit,
                    void *argument);
bool session_has_table(session *self, const char *quoted_name, bool *found);

/* Savepoints nest. Ending one undoes its changes unless `kept`. */
bool session_savepoint(session *self);
bool session_end_savepoint(session *self, bool kept);
