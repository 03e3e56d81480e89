/* Queues in a SQL database. Only the table of items is particular to each kind. */
#pragma once

#include "queue/storage.h"
#include "repository/backend.h"

/* Part of each kind's first migration. The columns are those of storage.h. */
#define SQL_QUEUES_TABLES                                                                          \
    "CREATE TABLE queues (\n"                                                                      \
    "  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,\n"                                       \
    "  head_due INTEGER, head_serial INTEGER, serial INTEGER, time INTEGER, skew INTEGER,\n"       \
    "  waiting INTEGER, retrying INTEGER, dead INTEGER, coalesced INTEGER);\n"                     \
    "CREATE TABLE leases (\n"                                                                      \
    "  queue INTEGER, owner INTEGER, after_due INTEGER, after_serial INTEGER,\n"                   \
    "  last_due INTEGER, last_serial INTEGER, number INTEGER, count INTEGER,\n"                    \
    "  company INTEGER, crashes INTEGER, resigned INTEGER,\n"                                      \
    "  PRIMARY KEY (queue, owner, after_due, after_serial)) WITHOUT ROWID;\n"                      \
    "CREATE TABLE marks (producer TEXT PRIMARY KEY, position BLOB) WITHOUT ROWID;\n"

/* Columns of items. The times of adds are stored relative to the due time, since they mostly equal
 * it and a zero takes no room. */
#define SQL_QUEUES_STANDING "due, serial, flags, first_add"
#define SQL_QUEUES_WHOLE_ITEM                                                                      \
    SQL_QUEUES_STANDING ", key, payload, last_add, failures, first_failure, last_error, witness"

typedef struct sql_queues sql_queues;

typedef struct {
    /* Or NULL. Gives the database's time, and locks the queue ?1 for the queue_access ?2. */
    const char *enter;
    const char *announce; /* or NULL; tells the watchers of a change */
    /* ?1 is the queue, and ?2 to ?5 are the range. A scan gives SQL_QUEUES_WHOLE_ITEM, and also has
     * the flags, the most items and the most bytes. It may give more than those. */
    const char *scan, *erase;
    bool (*find)(sql_queues *, int64_t line, queue_items, error *);
    bool (*put)(sql_queues *, int64_t line, queue_items, error *);
    bool (*watch)(sql_queues *, int *descriptor, error *);
    void (*end_watch)(sql_queues *); /* or NULL */
} queue_dialect;

struct sql_queues {
    queue_storage base;
    backend *db;
    const queue_dialect *dialect;
    queue_access access;
    buffer rows; /* while a result is gathered */
};

/* Takes over `db`, and `self`, which is the start of zeroed memory from malloc. If the database is
 * empty, frees both and returns NULL. */
queue_storage *sql_queues_start(sql_queues *self, backend *db, const queue_dialect *dialect);
/* A visitor that reads SQL_QUEUES_STANDING into the queue_item that is its context. */
bool sql_queues_take_standing(void *context, const table_row *row);
