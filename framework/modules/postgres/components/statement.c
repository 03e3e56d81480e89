#include "modules/postgres/components/statement.h"

#include "base/buffer.h"
#include "components/records/value.h"

enum { LONGEST_NAME = 63 };

static batchrun_slice next_token(const char **cursor)
{
    return sql_next_token(DIALECT_POSTGRES, cursor);
}

static bool is_concurrent(const char *at)
{
    for (int words = 0; words < 4; words++) {
        const batchrun_slice token = next_token(&at);
        if (sql_token_is(token, ";") || sql_token_is(token, "CONCURRENTLY"))
            return token.size > 1;
    }
    return false;
}

static statement_kind classify(const char *start)
{
    const char *at = start;
    const batchrun_slice first = next_token(&at), second = next_token(&at);
    if (sql_token_is(second, "TRANSACTION") && sql_token_is(first, "START"))
        return STATEMENT_BRACKET;
    if (sql_token_is(first, "ABORT") ||
        (sql_token_is(second, "TRANSACTION") && sql_token_is(first, "PREPARE")))
        return STATEMENT_ROLLBACK;
    if (!sql_token_is(first, "REFRESH") && is_concurrent(start))
        return STATEMENT_OUTSIDE;
    return sql_classify(DIALECT_POSTGRES, start);
}

/* A semicolon ends nothing inside brackets, or in a function's body from BEGIN ATOMIC to its END.
 */
bool statement_next(const char **cursor, sql_statement *found)
{
    batchrun_slice token = next_token(cursor), previous = {"", 0};
    while (sql_token_is(token, ";"))
        token = next_token(cursor);
    const char *const start = token.data;
    const char *end = start;
    int brackets = 0, blocks = 0;
    for (; token.size && (brackets > 0 || blocks || !sql_token_is(token, ";"));
         previous = token, token = next_token(cursor)) {
        brackets += sql_token_is(token, "(") - sql_token_is(token, ")");
        blocks += blocks ? sql_token_is(token, "CASE") - sql_token_is(token, "END")
                         : sql_token_is(previous, "BEGIN") && sql_token_is(token, "ATOMIC");
        end = *cursor;
    }
    *found = (sql_statement){{start, (size_t)(end - start)}, classify(start)};
    return end > start;
}

static bool copies_with_client(batchrun_slice text)
{
    const char *at = text.data;
    batchrun_slice token = next_token(&at);
    const bool copies = sql_token_is(token, "COPY");
    for (; copies && token.data < text.data + text.size; token = next_token(&at))
        if (sql_token_is(token, "STDIN") || sql_token_is(token, "STDOUT"))
            return true;
    return false;
}

bool statement_check_script(batchrun_context *context, const char *script)
{
    sql_statement next;
    bool any = false;
    for (const char *cursor = script; statement_next(&cursor, &next); any = true)
        if (copies_with_client(next.text))
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "use a step with the postgres reader or writer",
                                       "COPY at line %u of the SQL has no STDIN or STDOUT to use",
                                       sql_line(script, next.text.data));
    return any || context->host->fail(context, BATCHRUN_BAD_OPTION, NULL, "the SQL is empty");
}

static const char *quoted(arena *pool, const char *text, char quote)
{
    char *const result = ARENA_NEW(pool, char, 2 * strlen(text) + 3);
    char *to = result;
    for (*to++ = quote; *text; *to++ = *text++)
        if (*text == quote)
            *to++ = quote;
    *to = quote;
    return result;
}

const char *statement_name(arena *pool, const char *name)
{
    return quoted(pool, name, '"');
}

const char *statement_stored_name(arena *pool, const char *name)
{
    size_t size = strnlen(name, LONGEST_NAME);
    while (size && (name[size] & 0xC0) == 0x80)
        size--;
    return arena_copy(pool, name, size);
}

const char *statement_literal(arena *pool, const char *text)
{
    return quoted(pool, text, '\'');
}

const char *statement_names(arena *pool, const char *prefix, batchrun_list names)
{
    buffer list = {0};
    for (size_t i = 0; i < names.count; i++) {
        const char *const item = arena_format(pool, "%s%s%s", i ? ", " : "", prefix,
                                              statement_name(pool, names.items[i]));
        buffer_add_text(&list, item);
    }
    return buffer_keep(&list, pool);
}

static const char *table_part(arena *pool, const char *text, size_t size)
{
    const bool has_quotes = size >= 2 && text[0] == '"' && text[size - 1] == '"';
    char *const part = arena_copy(pool, text + has_quotes, has_quotes ? size - 2 : size);
    bool plain = !has_quotes;
    for (const char *at = part; *at; at++)
        plain = plain && sql_is_name_byte(*at);
    for (char *at = part; plain && *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at | 0x20);
    return statement_name(pool, part);
}

table_name statement_table(arena *pool, const char *text)
{
    const char *const dot = strchr(*text == '"' ? strchrnul(text + 1, '"') : text, '.');
    const char *const last = dot ? dot + 1 : text;
    const char *const schema =
        dot ? arena_format(pool, "%s.", table_part(pool, text, (size_t)(dot - text))) : "";
    const char *const name = table_part(pool, last, strlen(last));
    return (table_name){schema, name, arena_format(pool, "%s%s", schema, name)};
}

static postgres_value job_parameter(batchrun_context *context, arena *pool, const char *name)
{
    batchrun_value value = {0};
    value_spelling room;
    if (!context->host->parameter(context, name, &value) || value.kind == BATCHRUN_VALUE_NULL)
        return POSTGRES_TEXT(NULL);
    const batchrun_slice text = value_text(&value, &room);
    return POSTGRES_TEXT(arena_copy(pool, text.data, text.size));
}

numbered_statement statement_number(batchrun_context *context, arena *pool, batchrun_slice text)
{
    const char *const source = arena_copy(pool, text.data, text.size);
    size_t most = 0;
    batchrun_slice found;
    for (const char *cursor = source; sql_next_parameter(DIALECT_POSTGRES, &cursor, &found);)
        most++;
    numbered_statement result = {.names = ARENA_NEW(pool, const char *, most),
                                 .values = ARENA_NEW(pool, postgres_value, most)};
    buffer sql = {0};
    const char *rest = source;
    for (const char *cursor = source; sql_next_parameter(DIALECT_POSTGRES, &cursor, &found);) {
        const char *const name = arena_copy(pool, found.data + 1, found.size - 1);
        result.names[result.count] = name;
        result.values[result.count++] = job_parameter(context, pool, name);
        const char *const number = arena_format(pool, "$%zu", result.count);
        buffer_add(&sql, rest, (size_t)(found.data - rest));
        buffer_add_text(&sql, number);
        rest = cursor;
    }
    buffer_add_text(&sql, rest);
    result.sql = buffer_keep(&sql, pool);
    return result;
}
