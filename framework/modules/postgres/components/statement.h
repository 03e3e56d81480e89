/* Making and taking apart PostgreSQL's SQL. Results last as long as `pool`. */
#pragma once

#include "components/database/script.h"
#include "modules/postgres/connection.h"

sql_splitter statement_next;
/* For check: fails if the script is empty, or would copy from or to its client. */
bool statement_check_script(batchrun_context *context, const char *script);

const char *statement_name(arena *pool, const char *name);
/* Quoted, each after `prefix`, with commas between them. */
const char *statement_names(arena *pool, const char *prefix, batchrun_list names);
const char *statement_literal(arena *pool, const char *text);

typedef struct {
    const char *schema; /* quoted, with its dot; or empty */
    const char *name;   /* quoted */
    const char *whole;
} table_name;

/* Reads NAME or SCHEMA.NAME as SQL would, but a part that would need quotes may go without. */
table_name statement_table(arena *pool, const char *text);

typedef struct {
    const char *sql;        /* with $1, $2 and so on */
    const char **names;     /* for each of those, without the colon */
    postgres_value *values; /* set where the name is a parameter of the job */
    size_t count;
} numbered_statement;

/* Each use of a :name gets a number of its own, so that the server infers each one's type. */
numbered_statement statement_number(batchrun_context *context, arena *pool, batchrun_slice text);

static inline postgres_values statement_values(const numbered_statement *statement)
{
    return (postgres_values){statement->values, statement->count};
}
/* The server cuts a name to 63 bytes, between characters, and reports it so. */
const char *statement_stored_name(arena *pool, const char *name);
