/* Only SQLite knows which names in an expression are fields, and which belong to a subquery. So it
 * is asked: the expression is prepared over a record table with no columns, and each time SQLite
 * says "no such column", that name is looked up in the schema and added. What is left in the table
 * at the end is what the expression uses.
 *
 * It is prepared in a WHERE clause, where SQLite itself refuses aggregates and window functions. */

#include "components/expression/compiler.h"

#include "base/buffer.h"
#include "base/sqlite_checked.h"
#include "components/expression/parser.h"
#include "components/expression/record_table.h"
#include "components/expression/source_fields.h"
#include "components/expression/sql_connection.h"
#include "components/expression/sql_parameters.h"
#include "components/records/fields.h"
#include "spec/nearest.h"

#include <strings.h>

#define QUALIFIER "record."

typedef struct {
    compiler_task task;
    expression *item;
    arena pool;
    token *tokens;
    record_table table;
    batchrun_column *inputs;
} compiler;

PRINTF_LIKE(3, 4) static bool refuse(compiler *work, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const message = arena_format_list(&work->pool, format, arguments);
    va_end(arguments);
    batchrun_context *const context = work->task.context;
    return context->host->fail(context, BATCHRUN_BAD_OPTION, hint, "%s: %s", work->item->label,
                               message);
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const char *keep_text(batchrun_context *context, const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(context->host->allocate(context, size), text, size);
}

/* ---- The text ---- */

/* A REGEXP pattern is compiled at its first use, so use it. */
static bool check_pattern(compiler *work, const token *pattern)
{
    sqlite3 *const connection = work->task.db->handle;
    const char *const sql = arena_format(&work->pool, "SELECT '' REGEXP %.*s",
                                         (int)pattern->source.size, pattern->source.data);
    return sqlite3_exec(connection, sql, NULL, NULL, NULL) == SQLITE_OK ||
           refuse(work, "patterns have PCRE2's syntax", "%s", sqlite3_errmsg(connection));
}

static bool check_tokens(compiler *work)
{
    static const char hint[] = "write one SQL expression, such as: quantity >= 5";
    if (work->tokens->kind == TOKEN_END)
        return refuse(work, hint, "the expression is empty");
    int depth = 0;
    for (const token *item = work->tokens; item->kind != TOKEN_END; item++) {
        depth += token_is(item, "(") - token_is(item, ")");
        if (depth < 0 || token_is(item, ";") || (depth == 0 && token_is(item, ",")))
            return refuse(work, hint, "the expression ends at \"%s\", but the text goes on: %.60s",
                          item->text, item->source.data);
        batchrun_value value;
        if (item->kind == TOKEN_PARAMETER &&
            !sql_parameters_get(work->task.context, item->text, &value))
            return false;
        if (token_is(item, "regexp") && item[1].kind == TOKEN_STRING && !token_is(item + 2, "||") &&
            !check_pattern(work, item + 1))
            return false;
    }
    return true;
}

/* In a subquery a.b may be a table's column, so there only SQLite can tell, unless the schema has
 * the path or it starts with the qualifier. */
static void mark_paths(compiler *work)
{
    bool has_tables = false;
    for (const token *item = work->tokens; item->kind != TOKEN_END; item++)
        has_tables |=
            token_is(item, "select") || (token_is(item, "in") && !token_is(item + 1, "("));
    for (token *item = work->tokens; item->kind != TOKEN_END; item++) {
        if (!item->dotted)
            continue;
        const bool known = fields_find_column(work->task.schema, item->text);
        const char *const unqualified = has_tables && !known ? after(item->text, QUALIFIER) : NULL;
        item->field = known || unqualified || !has_tables;
        item->text = unqualified ?: item->text;
    }
}

/* The caller releases it with sqlite3_free. */
static char *write_statement(const compiler *work, const char *before, const char *following)
{
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, before);
    const char *copied = work->item->text;
    for (const token *item = work->tokens; item->kind != TOKEN_END; item++) {
        if (!item->field)
            continue;
        sqlite3_str_append(sql, copied, (int)(item->source.data - copied));
        sqlite3_str_appendf(sql, " " QUALIFIER "\"%w\" ", item->text);
        copied = item->source.data + item->source.size;
    }
    sqlite3_str_appendf(sql, "%s\n%s", copied, following);
    return checked_str_finish(sql);
}

static const char *from_clause(compiler *work)
{
    return arena_format(&work->pool, "FROM \"batchrun record %zu\" AS record", work->task.number);
}

/* ---- Names ---- */

/* As in SQL, letter case matters only if it tells two fields apart. */
static const batchrun_column *find_column(const batchrun_schema *schema, const char *name)
{
    const batchrun_column *found = fields_find_column(schema, name);
    for (size_t i = 0; !found && i < schema->count; i++)
        if (strcasecmp(schema->columns[i].name, name) == 0)
            found = &schema->columns[i];
    return found ?: source_fields_column(name);
}

static bool refuse_name(compiler *work, const token *name, bool undeclared)
{
    const batchrun_schema *const schema = work->task.schema;
    nearest search = {.typed = name->text};
    for (size_t i = 0; i < schema->count; i++)
        if (!schema->columns[i].undeclared)
            nearest_offer(&search, schema->columns[i].name);
    const char *const near = nearest_hint(&work->pool, &search);
    const char *const quotes =
        name->source.data[0] == '"' || !search.best ? "; text goes in single quotes" : "";
    if (!undeclared && schema->others == BATCHRUN_OTHERS_NONE)
        return refuse(work, arena_format(&work->pool, "%s%s", near ?: "", quotes),
                      "there is no field \"%s\"", name->text);
    const char *const hint =
        arena_format(&work->pool, "%s%sdeclare it with its type in the reader's `columns`%s",
                     search.best ? near : "", search.best ? " If not, " : "", quotes);
    return refuse(work, hint, "the field \"%s\" is not declared", name->text);
}

static bool has_input(const compiler *work, const char *name)
{
    for (size_t i = 0; i < work->table.count; i++)
        if (strcasecmp(work->inputs[i].name, name) == 0)
            return true;
    return false;
}

static bool add_input(compiler *work, token *name)
{
    const batchrun_schema *const schema = work->task.schema;
    const batchrun_column *const column = find_column(schema, name->text);
    if (column ? column->undeclared : schema->others != BATCHRUN_OTHERS_TYPED)
        return refuse_name(work, name, column);
    name->field = name->dotted;
    if (has_input(work, name->text))
        return true;
    batchrun_context *const context = work->task.context;
    batchrun_column *const input = &work->inputs[work->table.count++];
    if (column) {
        *input = *column;
        return true;
    }
    input->name = keep_text(context, name->text);
    input->undeclared = true;
    if (work->task.checking)
        context->host->want_field(context, input->name);
    return true;
}

/* The token that SQLite's "no such column: " is about, if a change could cure that. Since 3.41 a
 * name in double quotes keeps them there, and advice follows. */
static token *find_missing(compiler *work, const char *missing)
{
    for (token *item = work->tokens; item->kind != TOKEN_END; item++) {
        if ((item->kind != TOKEN_WORD && item->kind != TOKEN_NAME) ||
            (has_input(work, item->text) && item->field == item->dotted))
            continue;
        const char *const name = item->field ? after(missing, QUALIFIER) : missing;
        if ((name && strcmp(name, item->text) == 0) ||
            (*missing == '"' && after(missing, arena_format(&work->pool, "\"%s\" ", item->text))))
            return item;
    }
    return NULL;
}

/* SQLite would read both as the first. */
static bool check_letter_case(compiler *work)
{
    for (const token *item = work->tokens; item->kind != TOKEN_END; item++)
        for (size_t i = 0; item->kind != TOKEN_STRING && i < work->table.count; i++) {
            const char *const name = work->inputs[i].name;
            if (strcasecmp(name, item->text) == 0 && strcmp(name, item->text) != 0 &&
                fields_find_column(work->task.schema, item->text))
                return refuse(work, "rename one of them with a `select` processor first",
                              "SQL cannot tell the fields \"%s\" and \"%s\" apart", name,
                              item->text);
        }
    return true;
}

/* ---- SQLite's verdict ---- */

static const char *hint_for(compiler *work, const char *message)
{
    if (after(message, "no such table"))
        return work->task.has_lookup ? "check the table's name and the path in `lookup`"
                                     : "name the database that has it with `lookup`";
    for (const token *item = work->tokens; item->kind != TOKEN_END; item++)
        if (item->kind == TOKEN_WORD && fields_find_column(work->task.schema, item->text) &&
            sqlite3_keyword_check(item->text, (int)strlen(item->text)))
            return arena_format(&work->pool, "%s is a keyword of SQL; write the field as \"%s\"",
                                item->text, item->text);
    return sql_connection_blame_schema(&work->pool, work->task.db->handle, message)
               ?: "expressions are SQLite's, with text in single quotes";
}

static bool refuse_as_sqlite(compiler *work, const char *message)
{
    if (after(message, "misuse of aggregate") || after(message, "misuse of window"))
        return refuse(work, "load a table and sum it in SQL, as examples/totals.yaml does",
                      "an expression sees one record, so it cannot use an aggregate or window "
                      "function: %s",
                      strrchr(message, ' ') + 1);
    if (after(message, "near \")\"") || after(message, "incomplete") ||
        after(message, "unrecognized token: \"'") || after(message, "unrecognized token: \"\""))
        message = "syntax error: something is missing, such as a value, a quote or a bracket";
    return refuse(work, hint_for(work, message), "%s, in: %.200s", message, work->item->text);
}

/* Returns NULL, or SQLite's message. */
static const char *try_preparing(compiler *work)
{
    sqlite3 *const connection = work->task.db->handle;
    record_table_register(&work->table, connection, work->task.number);
    char *const sql = write_statement(
        work, arena_format(&work->pool, "SELECT 1 %s WHERE typeof((", from_clause(work)), "))");
    sqlite3_stmt *statement = NULL;
    const bool prepared = sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) == SQLITE_OK;
    const char *const message =
        prepared ? NULL : arena_text(&work->pool, sqlite3_errmsg(connection));
    sqlite3_finalize(statement);
    sqlite3_free(sql);
    return message;
}

static bool resolve(compiler *work)
{
    for (const char *message; (message = try_preparing(work));) {
        if (after(message, "no such table") && work->task.has_lookup && work->task.checking)
            return true;
        const char *const missing = after(message, "no such column: ");
        token *const name = missing ? find_missing(work, missing) : NULL;
        if (!name)
            return refuse_as_sqlite(work, message);
        if (!add_input(work, name))
            return false;
    }
    return check_letter_case(work);
}

/* ---- The result ---- */

static void keep_statement(compiler *work)
{
    batchrun_context *const context = work->task.context;
    expression *const item = work->item;
    /* CASE stops at the first part of an AND that fails, as WHERE does. */
    char *const sql =
        write_statement(work, item->condition ? "SELECT CASE WHEN (" : "SELECT (",
                        arena_format(&work->pool, ") %s %s", item->condition ? "THEN 1 END" : "",
                                     from_clause(work)));
    item->sql = keep_text(context, sql);
    sqlite3_free(sql);
    const size_t size = work->table.count * sizeof *work->inputs;
    item->inputs = memcpy(context->host->allocate(context, size), work->inputs, size);
    item->input_count = work->table.count;
}

static bool build_tree(compiler *work)
{
    parser reading = {.context = work->task.context,
                      .connection = work->task.db->handle,
                      .next = work->tokens,
                      .inputs = work->inputs,
                      .input_count = work->table.count};
    work->item->tree = parser_read(&reading, work->item->condition);
    if (reading.mismatched[0]) {
        const bool text_first = term_is_text(reading.mismatched[0]);
        const batchrun_slice text = reading.mismatched[!text_first]->source;
        const batchrun_slice number = reading.mismatched[text_first]->source;
        return refuse(work,
                      "put text and dates in single quotes and numbers in none, or correct the "
                      "type in the reader's `columns`, or use CAST",
                      "%.*s is text, but is compared with the number %.*s", (int)text.size,
                      text.data, (int)number.size, number.data);
    }
    const term *const text = reading.text_condition;
    return !text || refuse(work, "compare it with something, as in: status IN ('paid', 'sent')",
                           "%.*s is text, but is used as a condition", (int)text->source.size,
                           text->source.data);
}

bool compiler_run(const compiler_task *task, expression *item)
{
    compiler work = {.task = *task, .item = item};
    work.tokens = tokens_split(&work.pool, item->text);
    work.inputs = ARENA_NEW(&work.pool, batchrun_column, strlen(item->text) + 1);
    work.table.columns = work.inputs;
    mark_paths(&work);
    const bool compiled = check_tokens(&work) && resolve(&work) && build_tree(&work);
    if (compiled)
        keep_statement(&work);
    arena_free(&work.pool);
    return compiled;
}
