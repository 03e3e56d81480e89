#include "components/sqlite/sql_text.h"

#include "base/arena.h"
#include "components/expression/sql_parameters.h"

#include <string.h>

bool sql_text_is_name_byte(char byte)
{
    const char lower = (char)(byte | 0x20);
    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
           byte == '$' || (byte & 0x80);
}

static const char *skip_past(const char *at, const char *closer)
{
    const char *const found = strstr(at, closer);
    return found ? found + strlen(closer) : at + strlen(at);
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (strncmp(at, "--", 2) == 0)
            at = skip_past(at, "\n");
        else if (strncmp(at, "/*", 2) == 0)
            at = skip_past(at + 2, "*/");
        else
            return at;
    }
}

/* Empty at the end. A doubled quote makes two tokens of one text, which harms nothing here. */
static batchrun_slice next_token(const char **cursor)
{
    const char *const start = skip_blanks(*cursor);
    const char *end = start + (*start != '\0');
    if (*start && strchr("'\"`[", *start))
        end = skip_past(end, (const char[]){*start == '[' ? (char)']' : *start, '\0'});
    else if (*start && (sql_text_is_name_byte(*start) || strchr(":@?", *start)))
        while (sql_text_is_name_byte(*end))
            end++;
    *cursor = end;
    return (batchrun_slice){start, (size_t)(end - start)};
}

static bool is(batchrun_slice token, const char *word)
{
    return token.size == strlen(word) && sqlite3_strnicmp(token.data, word, (int)token.size) == 0;
}

static statement_kind classify(const char *at)
{
    const batchrun_slice first = next_token(&at);
    batchrun_slice second = next_token(&at);
    batchrun_slice third = next_token(&at);
    if (is(first, "BEGIN") || is(first, "COMMIT") || is(first, "END"))
        return STATEMENT_BRACKET;
    if (is(first, "ROLLBACK"))
        return is(second, "TO") || is(third, "TO") ? STATEMENT_SAVEPOINT : STATEMENT_ROLLBACK;
    if (is(first, "SAVEPOINT") || is(first, "RELEASE"))
        return STATEMENT_SAVEPOINT;
    if (is(third, ".")) {
        second = next_token(&at);
        third = next_token(&at);
    }
    const bool sets = is(third, "=") || is(third, "(");
    const bool outside = is(second, "wal_checkpoint") ||
                         (sets && (is(second, "journal_mode") || is(second, "foreign_keys") ||
                                   is(second, "page_size") || is(second, "auto_vacuum")));
    return is(first, "VACUUM") || (is(first, "PRAGMA") && outside) ? STATEMENT_OUTSIDE
                                                                   : STATEMENT_PLAIN;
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
    while (is(token, ";"))
        token = next_token(cursor);
    const char *const start = token.data;
    const char *end = start;
    for (; token.size && !(is(token, ";") && is_complete(start, *cursor));
         token = next_token(cursor))
        end = *cursor;
    *found = (sql_statement){{start, (size_t)(end - start)}, classify(start)};
    return end > start;
}

bool sql_text_next_parameter(const char **cursor, batchrun_slice *found)
{
    while ((*found = next_token(cursor)).size)
        if (strchr(":@?$", *found->data))
            return true;
    return false;
}

unsigned sql_text_line(const char *script, const char *at)
{
    unsigned line = 1;
    for (; script < at; script++)
        line += *script == '\n';
    return line;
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
                            sql_text_line(script, next.text.data), sqlite3_errmsg(empty));
    sqlite3_close(empty);
    return sound;
}

bool sql_text_check_parameters(batchrun_context *context, const char *script)
{
    arena pool = {0};
    bool known = true;
    for (batchrun_slice name; known && sql_text_next_parameter(&script, &name);)
        known = sql_parameters_get(context, arena_copy(&pool, name.data, name.size),
                                   &(batchrun_value){0});
    arena_free(&pool);
    return known;
}

void sql_text_add_names(sqlite3_str *sql, batchrun_list names)
{
    for (size_t i = 0; i < names.count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", names.items[i]);
}
