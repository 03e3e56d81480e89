/* A connection to PostgreSQL, for one thread at a time.
 *
 * Every failure names the database and never its password. It is transient if the server cannot be
 * reached, has dropped the connection, or gave up on a lock or a deadlock; all else is fatal. */
#pragma once

#include "base/arena.h"
#include "modules/postgres/library.h"

#include <batchrun/plugin.h>

/* Without it, a server may confirm a commit that its next crash loses. */
#define POSTGRES_COMMIT_DURABLY                                                                    \
    "SELECT set_config('synchronous_commit', 'on', false)"                                         \
    " WHERE current_setting('synchronous_commit') = 'off';"

/* Start with zeros and the first two members. */
typedef struct {
    /* May be NULL. Once it is true, a server that stays silent for two seconds is given up with
     * ERROR_STOPPED and the connection is closed. So a last checkpoint still gets through. */
    bool (*stopping)(void *argument);
    void *stopping_argument;

    libpq_table pq;
    PGconn *handle;   /* NULL before it is opened, and again once it is lost */
    char name[256];   /* for messages: postgresql://HOST:PORT/DATABASE, as far as they were given */
    char sqlstate[6]; /* of the last failure; empty if that did not come from the server */
} postgres_connection;

typedef struct {
    const char *data; /* NULL for SQL's NULL */
    size_t size;      /* only if binary; a text ends with NUL */
    bool binary;
    Oid type; /* 0 lets the server infer it */
} postgres_value;

/* For $1, $2 and so on. */
typedef struct {
    const postgres_value *items;
    size_t count;
} postgres_values;

#define POSTGRES_TEXT(text) ((postgres_value){.data = (text)})
#define POSTGRES_BYTES(slice) ((postgres_value){(slice).data ?: "", (slice).size, .binary = true})
#define POSTGRES_NO_VALUES ((postgres_values){0})
#define POSTGRES_VALUES(...)                                                                       \
    ((postgres_values){(const postgres_value[]){__VA_ARGS__},                                      \
                       sizeof((const postgres_value[]){__VA_ARGS__}) / sizeof(postgres_value)})

/* Loads libpq, checks the form of a URL or a string of key=value pairs, and sets `name`. It
 * connects to nothing. A wrong form is ERROR_USAGE. */
bool postgres_identify(postgres_connection *link, const char *address, error *err);
/* Does the same, and connects, after closing any earlier connection. The address's connect_timeout
 * or PGCONNECT_TIMEOUT applies, or else 10 s. The session speaks UTF-8 and drops notices. */
bool postgres_connect(postgres_connection *link, const char *address, error *err);
/* The server undoes what is not committed. May be repeated. */
void postgres_close(postgres_connection *link);

/* Runs one statement and gives its rows as text, or NULL on failure. Release with postgres_clear.
 */
PGresult *postgres_query(postgres_connection *link, const char *sql, postgres_values values,
                         error *err);
/* The same without the rows. `changed`, unless NULL, gets the number of rows affected. */
bool postgres_execute(postgres_connection *link, const char *sql, postgres_values values,
                      int64_t *changed, error *err);
/* Runs statements that have no parameters, in one round trip. */
bool postgres_script(postgres_connection *link, const char *sql, error *err);
/* Accepts NULL. */
void postgres_clear(const postgres_connection *link, PGresult *rows);

static inline size_t postgres_row_count(const postgres_connection *link, const PGresult *rows)
{
    return (size_t)link->pq.PQntuples(rows);
}

/* NULL for SQL's NULL. It lasts as long as `rows`. */
const char *postgres_text(const postgres_connection *link, const PGresult *rows, size_t row,
                          size_t column);
/* 0 for NULL. */
int64_t postgres_integer(const postgres_connection *link, const PGresult *rows, size_t row,
                         size_t column);
/* Of a bytea column in the server's default hex format, copied into `pool`. Empty for NULL. */
batchrun_slice postgres_bytes(const postgres_connection *link, const PGresult *rows, size_t row,
                              size_t column, arena *pool);

/* ---- For COPY, pipelines and LISTEN, whose callers use `pq` themselves ---- */

/* Fails as a dropped connection unless there is a `handle`. */
bool postgres_require_open(postgres_connection *link, error *err);
/* Queues a statement: the text `sql`, or if that is NULL the prepared one called `prepared`. */
bool postgres_send(postgres_connection *link, const char *sql, const char *prepared,
                   postgres_values values, error *err);
/* Sends all that is queued. */
bool postgres_flush(postgres_connection *link, error *err);
/* Waits for what PQgetResult gives next, which may be NULL or a failed result. A failure closes
 * the connection, since replies are still to come on it. */
bool postgres_receive(postgres_connection *link, PGresult **result, error *err);
/* Takes all results of what was sent. Gives the last, or the start of a COPY, or NULL on failure.
 */
PGresult *postgres_collect(postgres_connection *link, error *err);
/* Waits up to `patience` nanoseconds for input, and takes in any that came. */
bool postgres_await_input(postgres_connection *link, int64_t patience, error *err);
/* Describes a failed result, or with NULL a failed call of libpq, and returns false. Closes a
 * connection that is lost. */
bool postgres_fail(postgres_connection *link, const PGresult *result, error *err);
