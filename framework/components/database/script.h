/* Scripts of SQL, whichever database they are for: their statements, parameters and results. */
#pragma once

#include "components/database/sql_tokens.h"

typedef enum {
    STATEMENT_PLAIN,
    STATEMENT_BRACKET,   /* BEGIN, COMMIT, END or DETACH, which are passed over */
    STATEMENT_ROLLBACK,  /* of the whole transaction */
    STATEMENT_SAVEPOINT, /* SAVEPOINT, RELEASE or ROLLBACK TO */
    STATEMENT_OUTSIDE    /* it fails or does nothing inside a transaction */
} statement_kind;

typedef struct {
    batchrun_slice text; /* from its first token to its last, without the semicolon */
    statement_kind kind;
} sql_statement;

/* Moves `*cursor` past the next statement, and is false at the end of the text. */
typedef bool sql_splitter(const char **cursor, sql_statement *found);

/* The kind of the statement that starts at `at`, by the words that both dialects have. */
statement_kind sql_classify(sql_dialect dialect, const char *at);

/* For check. Every parameter must be one of the job's. */
bool script_check_parameters(batchrun_context *context, sql_dialect dialect, const char *script);
/* For check. A tasklet's script must be able to run as one transaction. */
bool script_check_statements(batchrun_context *context, sql_splitter *next_statement,
                             const char *script);
/* `outcome` is a number, and a packed name and value for each result. */
void script_publish_results(batchrun_context *context, batchrun_slice outcome);
