/* A PostgreSQL database as a backend. One session outlives any number of connections. */
#pragma once

#include "modules/postgres/connection.h"
#include "repository/backend.h"
#include "repository/migration.h"

typedef struct {
    backend base;
    arena pool;
    const char *url;
    postgres_connection link;
    buffer prepared; /* the texts of the connection's statements, each with its NUL */
    int64_t id;      /* random; its row of `sessions`, and its advisory lock */
    int64_t lease, renewed;
    int64_t commits; /* how many it has sent */
    uint64_t news;   /* how often it has heard of partitions */
    int socket;      /* a copy of the connection's, under a number that never changes; or -1 */
    bool in_transaction, writing;
    bool unannounced; /* its row does not list just the names that it holds */
    bool given_up;    /* on the server, so that each failure is final until it is back */
    bool has_row, has_connected, listening;
} state_session;

static inline state_session *state_session_of(backend *base)
{
    return (state_session *)base;
}

/* With `writing`, makes or migrates the tables. Otherwise the backend is empty if there are none.
 * Without a schema it only connects. NULL on failure. */
backend *state_session_open(const char *url, const database_schema *schema, bool writing,
                            error *err);

/* Runs the LISTEN statement on each new connection, and waits up to `patience`. Returns whether
 * there may be news. */
bool state_session_listen(state_session *self, const char *statement, int64_t patience);

/* ---- For the session's own files ---- */

/* Connects again if the connection is gone, unless a transaction went with it. */
bool state_session_connect(state_session *self, error *err);
bool state_session_query(backend *base, const char *sql, sql_values values, row_visitor *visit,
                         void *context, error *err);
/* As `state_session_open` describes. */
bool state_session_prepare_tables(state_session *self, const database_schema *schema, bool writing,
                                  error *err);
