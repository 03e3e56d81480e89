/* The state of the sqlite writer, which its files share. */
#pragma once

#include "components/database/load_options.h"
#include "components/database/record_script.h"
#include "components/sqlite/affinity.h"
#include "components/sqlite/connection.h"
#include "components/sqlite/rows.h"

/* A statement that takes a row's values. */
typedef struct {
    sqlite3_stmt *statement;
    size_t parameter_count;
    ptrdiff_t *sources; /* for each parameter, its place in the row; -1 if it is bound for good */
} row_statement;

/* What puts rows into the database. Zeroed, it is not prepared yet. */
typedef struct {
    row_statement *steps; /* run for each row, in order */
    size_t step_count;
    /* Inserts `bulk_rows` rows. It exists only if a row that fails can have no effect, and rows
     * cannot affect one another but through unique keys. */
    sqlite3_stmt *bulk;
    size_t bulk_rows;
    const char *rowid_field; /* the one that goes into an INTEGER PRIMARY KEY, or NULL */
} row_program;

typedef struct {
    database_options database;
    load_options load;
    batchrun_list names;  /* of a row's values, once `planned` */
    record_script script; /* the names that `sql` uses */
    atomic_bool planned;
    affinity *affinities; /* for each name */
    const char **types;   /* for each name, should the table be missing */
    const char *staging;  /* the table that takes the rows in mode replace */
    row_program program;
    arena pool; /* used under the connection's lock */
} sqlite_load;

/* table.c. Planning settles the names, affinities and types, and changes nothing. `columns` has the
 * values of `batch`, and both are NULL if there are no records. */
bool table_plan(connection *link, sqlite_load *self, const batchrun_batch *batch,
                batchrun_value *const *columns);
/* Creates a table of this name from the plan, unless it exists. */
bool table_create(connection *link, const sqlite_load *self, const char *name);
bool table_prepare_program(connection *link, sqlite_load *self, const char *name);

/* staging.c. Makes the staging table unless it exists. */
bool staging_begin(connection *link, sqlite_load *self);
/* Gives the real table the staged rows, unless that has been done. */
bool staging_swap(connection *link, sqlite_load *self);

/* record_sql.c. Checking settles the names. */
bool record_sql_check(batchrun_context *context, sqlite_load *self);
bool record_sql_prepare_program(connection *link, sqlite_load *self);

/* row_program.c. Rejects the rows that the database refuses, and stores the others. */
bool row_program_run(connection *link, const sqlite_load *self, const row_block *block);
row_statement *row_program_add(row_program *program, sqlite3_stmt *statement);
void row_program_free(row_program *program);
