#include "components/database/sql_tokens.h"

#include "base/slice.h"

#include <string.h>
#include <strings.h>

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

bool sql_is_name_byte(char byte)
{
    const char lower = (char)(byte | 0x20);
    return (lower >= 'a' && lower <= 'z') || is_digit(byte) || byte == '_' || byte == '$' ||
           (byte & 0x80);
}

static const char *skip_name(const char *at)
{
    while (sql_is_name_byte(*at))
        at++;
    return at;
}

static const char *skip_past(const char *at, const char *closer, size_t size)
{
    for (; *at; at++)
        if (strncmp(at, closer, size) == 0)
            return at + size;
    return at;
}

/* Only PostgreSQL's nest. */
static const char *skip_comment(sql_dialect dialect, const char *at)
{
    at += 2;
    for (size_t depth = 1; *at && depth;) {
        const bool opens = dialect == DIALECT_POSTGRES && strncmp(at, "/*", 2) == 0;
        const bool closes = strncmp(at, "*/", 2) == 0;
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

static const char *skip_blanks(sql_dialect dialect, const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (strncmp(at, "--", 2) == 0)
            at = skip_past(at, "\n", 1);
        else if (strncmp(at, "/*", 2) == 0)
            at = skip_comment(dialect, at);
        else if (dialect == DIALECT_SQLITE &&
                 strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            at += strlen(BYTE_ORDER_MARK);
        else
            return at;
    }
}

static const char *end_of_sqlite_token(const char *start)
{
    if (strchr("'\"`[", *start))
        return skip_past(start + 1, *start == '[' ? "]" : start, 1);
    return sql_is_name_byte(*start) || strchr(":@?", *start) ? skip_name(start + 1) : start + 1;
}

static const char *skip_escaped_text(const char *at)
{
    for (; *at && (*at != '\'' || at[1] == '\''); at++)
        at += (*at == '\\' || *at == '\'') && at[1];
    return at + (*at != '\0');
}

/* A colon straight after a name or a number is that of a slice, as in list[1:n]. */
static const char *end_of_postgres_token(const char *start)
{
    const char *const name_end = skip_name(start + 1);
    const char *const dollar = memchr(start + 1, '$', (size_t)(name_end - start - 1));
    if (strchr("'\"", *start))
        return skip_past(start + 1, start, 1);
    if ((*start | 0x20) == 'e' && start[1] == '\'')
        return skip_escaped_text(start + 2);
    if (*start == '$' && dollar && !is_digit(start[1]))
        return skip_past(dollar + 1, start, (size_t)(dollar + 1 - start));
    if (*start == ':')
        return start[1] == ':' ? start + 2 : is_digit(start[1]) ? start + 1 : name_end;
    if (!sql_is_name_byte(*start))
        return start + 1;
    return *name_end == ':' && name_end[1] != ':' ? name_end + 1 : name_end;
}

/* A doubled quote makes two tokens of one text, which harms nothing here. */
batchrun_slice sql_next_token(sql_dialect dialect, const char **cursor)
{
    const char *const start = skip_blanks(dialect, *cursor);
    *cursor = !*start                     ? start
              : dialect == DIALECT_SQLITE ? end_of_sqlite_token(start)
                                          : end_of_postgres_token(start);
    return (batchrun_slice){start, (size_t)(*cursor - start)};
}

static bool is_parameter(sql_dialect dialect, batchrun_slice token)
{
    if (dialect == DIALECT_SQLITE)
        return strchr(":@?$", *token.data);
    return token.size > 1 && ((*token.data == ':' && token.data[1] != ':') ||
                              (*token.data == '$' && is_digit(token.data[1])));
}

bool sql_next_parameter(sql_dialect dialect, const char **cursor, batchrun_slice *found)
{
    while ((*found = sql_next_token(dialect, cursor)).size)
        if (is_parameter(dialect, *found))
            return true;
    return false;
}

bool sql_token_is(batchrun_slice token, const char *word)
{
    return token.size == strlen(word) && strncasecmp(token.data, word, token.size) == 0;
}

unsigned sql_line(const char *script, const char *at)
{
    unsigned line = 1;
    for (; script < at; script++)
        line += *script == '\n';
    return line;
}
