/* The state of the postgres writer, which its files share. */
#pragma once

#include "components/database/load_options.h"
#include "components/database/record_script.h"
#include "modules/postgres/components/encoded_rows.h"
#include "modules/postgres/components/position.h"
#include "modules/postgres/components/statement.h"

/* One of the statements of `sql`, as the server has it prepared. */
typedef struct {
    const char *name;
    numbered_statement numbered;
    ptrdiff_t *sources; /* for each parameter, its place in the row; -1 if it is the job's */
} record_statement;

typedef struct {
    server_options server;
    load_options load;
    position place;
    const char *tag; /* letters and digits that no other component has */
    table_name table;
    const char *staging; /* the table that takes the rows in mode replace; or NULL */

    atomic_bool planned;
    batchrun_list columns; /* for each field of the layout */
    const char **types;    /* for each, should the table be missing */
    bool *takes_text;      /* for each */
    const char *key;       /* its columns, spelled for SQL; or NULL */

    record_script script;
    record_statement *statements;
    size_t statement_count;
    unsigned preparations;

    uint64_t ready_on;  /* the number of the connection that is ready for rows; or 0 */
    const char *target; /* of COPY, once it is ready */
    arena pool;         /* used under the session's lock */
} postgres_load;

/* table.c. Planning settles the columns and their types, and changes nothing. `columns` has the
 * values of `batch`, and both are NULL if there are no records. */
bool load_plan(session *server, postgres_load *self, const batchrun_batch *batch,
               batchrun_value *const *columns);
/* Creates a table of this quoted name from the plan, unless it exists. */
bool load_create_table(session *server, const postgres_load *self, const char *name);
/* Makes a temporary table, the `target`, that upserts each row that is copied into it. */
bool load_prepare_upsert(session *server, postgres_load *self);

/* staging.c. Makes the staging table unless it exists. */
bool load_begin_staging(session *server, const postgres_load *self);
/* Gives the real table the staged rows, unless that has been done. */
bool load_swap_staging(session *server, const postgres_load *self);

/* Some rows of a chunk, and what became of them. */
typedef struct {
    const encoded_rows *rows;
    size_t first, count;
    size_t culprit; /* after a failure: the row that seems at fault, from 1; or 0 */
} row_span;

/* record_sql.c */
bool load_prepare_script(session *server, postgres_load *self);
/* Stores all the rows or, with the session's `err` set and the savepoint `span` left, none. */
bool load_script_span(session *server, const postgres_load *self, row_span *span);
/* isolation.c. Rejects the rows that the server refuses, and stores the others. */
bool load_rows(session *server, const postgres_load *self, const encoded_rows *rows);
