/* SQL as text: enough of its syntax to look at a script without its database. */
#pragma once

#include <batchrun/plugin.h>

#include <sqlite3.h>

typedef enum {
    STATEMENT_PLAIN,
    STATEMENT_BRACKET,   /* BEGIN, COMMIT or END */
    STATEMENT_ROLLBACK,  /* of the whole transaction */
    STATEMENT_SAVEPOINT, /* SAVEPOINT, RELEASE or ROLLBACK TO */
    STATEMENT_OUTSIDE    /* it fails or does nothing inside a transaction */
} statement_kind;

typedef struct {
    batchrun_slice text; /* from its first token to its last, without the semicolon */
    statement_kind kind;
} sql_statement;

/* Each moves `*cursor` past what it finds, and is false at the end of the text. */
bool sql_text_next_statement(const char **cursor, sql_statement *found);
/* Finds a parameter of any spelling, such as :name or ?. */
bool sql_text_next_parameter(const char **cursor, batchrun_slice *found);

/* The line of `script` on which `at` stands, from 1. */
unsigned sql_text_line(const char *script, const char *at);
/* For check: fails if the script is empty or has a syntax error. */
bool sql_text_check_syntax(batchrun_context *context, const char *script);
/* For check: fails unless every parameter is one of the job's. */
bool sql_text_check_parameters(batchrun_context *context, const char *script);

/* Adds the names, quoted, with commas between them. */
void sql_text_add_names(sqlite3_str *sql, batchrun_list names);
bool sql_text_is_name_byte(char byte);
