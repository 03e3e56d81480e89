/* The database behind the job repository and the queues: statements, transactions and liveness.
 * One thread at a time may use it.
 *
 * Statements are written once, in SQL that both SQLite and PostgreSQL accept. The few phrases in
 * which they differ are spelled as for SQLite, and modules/postgres/repository_dialect.c lists what
 * becomes of them. A parameter has the same type in every run of a statement. */
#pragma once

#include "base/buffer.h"
#include "repository/database.h"
#include "repository/liveness.h"

/* A comment to SQLite, where a writer has the whole file to itself and needs no other lock. */
#define SQL_ON_SERVER(text) " /*server " text " */"
#define SQL_IF(condition, then, otherwise)                                                         \
    "CASE WHEN " condition " THEN " then " ELSE " otherwise " END"
#define SQL_GREATER(a, b) SQL_IF(a " > " b, a, b)

/* What its functions give lasts until its visitor returns. NULL gives 0, NULL or no bytes. */
typedef struct table_row table_row;
struct table_row {
    int64_t (*integer)(const table_row *, int column);
    const char *(*text)(const table_row *, int column);
    batchrun_slice (*blob)(const table_row *, int column);
};

/* Takes one row, and returns whether it wants the next. It may run other statements. */
typedef bool row_visitor(void *context, const table_row *row);

/* Shows others that this process is alive and has what some names stand for. */
typedef struct hold {
    struct hold *next;
    int64_t partition, token; /* of the claim that it stands behind */
    int descriptor;           /* a copy of it delays the news of this process's death */
    int run_descriptor;       /* SQLite's */
    buffer names;             /* a server's */
} hold;

typedef struct {
    uint64_t number; /* as `repository_partition_news` gives it */
    int descriptor;  /* becomes readable when there may be more; or -1 */
    int64_t lasts;   /* after this long, ask again anyway */
} backend_news;

typedef struct backend backend;

typedef struct {
    bool (*query)(backend *, const char *sql, sql_values, row_visitor *, void *context, error *);
    bool (*begin)(backend *, bool writing, error *);
    /* Commits durably if `succeeded`, and otherwise undoes all. Returns whether it committed. */
    bool (*end)(backend *, bool succeeded, error *);
    /* After a failure, outside a transaction: whether all of it should be tried again now. */
    bool (*recover)(backend *, batchrun_tries *, error *);

    /* Within a write transaction that no other taker of the name can be in. A name is 15 or more
     * random hex digits. */
    bool (*acquire)(backend *, hold *, const char *name, bool *acquired, error *);
    /* For a name that is new. */
    bool (*add_name)(backend *, hold *, const char *name, error *);
    /* For a hold that is no longer among `holds`. */
    void (*release)(backend *, hold *);
    bool (*probe)(backend *, const char *name, liveness_part, bool *alive, error *);
    /* Must be called a few times a second while anything is held. */
    bool (*renew)(backend *, error *);
    /* Does not wait. */
    backend_news (*news)(backend *);
    void (*close)(backend *);
} backend_operations;

struct backend {
    const backend_operations *operations;
    hold *holds;
    bool empty;                /* opened for reading, and there are no tables to read */
    const char *takeover_hint; /* for a run that has lost its claim */
};

static inline int64_t row_integer(const table_row *row, int column)
{
    return row->integer(row, column);
}

/* These two make copies. */
const char *row_text(arena *pool, const table_row *row, int column);
batchrun_slice row_blob(arena *pool, const table_row *row, int column);

bool backend_query(backend *db, const char *sql, sql_values values, row_visitor *visit,
                   void *context, error *err);
bool backend_run(backend *db, const char *sql, sql_values values, error *err);
/* These three give the first column of the first row; without a row 0, NULL or no bytes. */
bool backend_integer(backend *db, const char *sql, sql_values values, int64_t *result, error *err);
bool backend_text(backend *db, const char *sql, sql_values values, arena *pool, const char **result,
                  error *err);
bool backend_blob(backend *db, const char *sql, sql_values values, arena *pool,
                  batchrun_slice *result, error *err);

bool backend_begin_write(backend *db, error *err);
bool backend_end(backend *db, bool succeeded, error *err);
bool backend_recover(backend *db, batchrun_tries *tries, error *err);

/* `*taken` is NULL if the name is held already, by this process or another. */
bool backend_acquire(backend *db, const char *name, hold **taken, error *err);
/* NULL if there is none. */
hold *backend_find_hold(const backend *db, int64_t partition, int64_t token);
/* Accepts NULL. */
void backend_release(backend *db, hold *held);
bool backend_probe(backend *db, const char *name, liveness_part part, bool *alive, error *err);
/* Releases all that is held. Accepts NULL. */
void backend_close(backend *db);
