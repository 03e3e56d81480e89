#include "components/sqlite/sql_text.h"

#include "base/arena.h"

#include <string.h>

static batchrun_slice next_token(const char **cursor)
{
    return sql_next_token(DIALECT_SQLITE, cursor);
}

static statement_kind classify(const char *at)
{
    const statement_kind kind = sql_classify(DIALECT_SQLITE, at);
    if (kind != STATEMENT_PLAIN)
        return kind;
    const batchrun_slice first = next_token(&at);
    if (sql_token_is(first, "DETACH")) /* SQLite refuses it while the transaction uses the file */
        return STATEMENT_BRACKET;
    batchrun_slice second = next_token(&at);
    batchrun_slice third = next_token(&at);
    if (sql_token_is(third, ".")) {
        second = next_token(&at);
        third = next_token(&at);
    }
    const bool sets = sql_token_is(third, "=") || sql_token_is(third, "(");
    const bool outside =
        sql_token_is(second, "wal_checkpoint") ||
        (sets && (sql_token_is(second, "journal_mode") || sql_token_is(second, "foreign_keys") ||
                  sql_token_is(second, "page_size") || sql_token_is(second, "auto_vacuum")));
    return sql_token_is(first, "PRAGMA") && outside ? STATEMENT_OUTSIDE : STATEMENT_PLAIN;
}

/* A semicolon in the body of a trigger does not end its statement. */
static bool is_complete(const char *start, const char *end)
{
    arena pool = {0};
    const bool complete = sqlite3_complete(arena_copy(&pool, start, (size_t)(end - start)));
    arena_free(&pool);
    return complete;
}

bool sql_text_next_statement(const char **cursor, sql_statement *found)
{
    batchrun_slice token = next_token(cursor);
    while (sql_token_is(token, ";"))
        token = next_token(cursor);
    const char *const start = token.data;
    const char *end = start;
    for (; token.size && !(sql_token_is(token, ";") && is_complete(start, *cursor));
         token = next_token(cursor))
        end = *cursor;
    *found = (sql_statement){{start, (size_t)(end - start)}, classify(start)};
    return end > start;
}

/* Preparing some pragmas is enough to change the whole process. */
static int ignore_pragmas(void *unused, int action, const char *first, const char *second,
                          const char *schema, const char *trigger)
{
    (void)unused, (void)first, (void)second, (void)schema, (void)trigger;
    return action == SQLITE_PRAGMA ? SQLITE_IGNORE : SQLITE_OK;
}

/* The empty database lacks every table, so only complaints about syntax count. */
static bool has_syntax_error(sqlite3 *empty, batchrun_slice text)
{
    sqlite3_stmt *statement = NULL;
    const int code = sqlite3_prepare_v2(empty, text.data, (int)text.size, &statement, NULL);
    sqlite3_finalize(statement);
    const char *const message = sqlite3_errmsg(empty);
    return code == SQLITE_ERROR &&
           (strstr(message, ": syntax error") || strstr(message, "unrecognized token") == message ||
            strcmp(message, "incomplete input") == 0);
}

bool sql_text_check_syntax(batchrun_context *context, const char *script)
{
    const char *cursor = script;
    sql_statement next;
    if (!sql_text_next_statement(&cursor, &next))
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL, "the SQL is empty");
    sqlite3 *empty = NULL;
    bool sound = sqlite3_open(":memory:", &empty) == SQLITE_OK &&
                 sqlite3_set_authorizer(empty, ignore_pragmas, NULL) == SQLITE_OK;
    for (bool more = true; sound && more; more = sound && sql_text_next_statement(&cursor, &next))
        sound = !has_syntax_error(empty, next.text);
    if (!sound)
        context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                            "the statement at line %u of the SQL: %s",
                            sql_line(script, next.text.data), sqlite3_errmsg(empty));
    sqlite3_close(empty);
    return sound;
}

void sql_text_add_names(sqlite3_str *sql, batchrun_list names)
{
    for (size_t i = 0; i < names.count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", names.items[i]);
}
