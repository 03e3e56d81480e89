#include "components/expression/tokens.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/slice.h"

#include <strings.h>

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool starts_word(char byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' || (byte & 0x80);
}

static bool starts_name(char byte)
{
    return starts_word(byte) || byte == '"' || byte == '`' || byte == '[';
}

static const char *skip_word(const char *at)
{
    while (starts_word(*at) || is_digit(*at) || *at == '$')
        at++;
    return at;
}

static const char *skip_space(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\n\f\r");
        const char *const comment_end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (comment_end)
            at = comment_end + 2;
        else if (strncmp(at, "--", 2) == 0)
            at = strchrnul(at, '\n');
        else if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) /* as SQLite does */
            at += strlen(BYTE_ORDER_MARK);
        else
            return at;
    }
}

static const char *skip_number(const char *at)
{
    const bool hexadecimal = strncasecmp(at, "0x", 2) == 0;
    at = skip_word(at);
    if (*at == '.')
        at = skip_word(at + 1);
    if (!hexadecimal && (at[-1] | 0x20) == 'e' && (*at == '+' || *at == '-'))
        at = skip_word(at + 1);
    return at;
}

static const char *skip_symbol(const char *at)
{
    static const char *const long_ones[] = {
        "->>", "->", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>"};
    for (size_t i = 0; i < COUNT_OF(long_ones); i++)
        if (strncmp(at, long_ones[i], strlen(long_ones[i])) == 0)
            return at + strlen(long_ones[i]);
    return at + 1;
}

static const char *read_quoted(const char *at, buffer *text)
{
    const char quote = *at == '[' ? ']' : *at;
    for (at++; *at; at++) {
        if (*at == quote && (*++at != quote || quote == ']'))
            break;
        buffer_add(text, at, 1);
    }
    return at;
}

static const char *read_path(const char *at, token *item, buffer *text)
{
    item->kind = TOKEN_WORD;
    for (;;) {
        if (starts_word(*at)) {
            const char *const end = skip_word(at);
            buffer_add(text, at, (size_t)(end - at));
            at = end;
        } else {
            item->kind = TOKEN_NAME;
            at = read_quoted(at, text);
        }
        if (*at != '.' || !starts_name(at[1]))
            return at;
        item->kind = TOKEN_NAME;
        item->dotted = true;
        buffer_add(text, at++, 1);
    }
}

static const char *read_token(const char *at, token *item, buffer *text)
{
    if (starts_name(*at))
        return read_path(at, item, text);
    if (*at == '\'') {
        item->kind = TOKEN_STRING;
        return read_quoted(at, text);
    }
    const char *end = NULL;
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        item->kind = TOKEN_NUMBER;
        end = skip_number(at);
    } else if (strchr(":@$?#", *at)) {
        item->kind = TOKEN_PARAMETER;
        end = skip_word(at + 1);
    } else {
        item->kind = TOKEN_SYMBOL;
        end = skip_symbol(at);
    }
    buffer_add(text, at, (size_t)(end - at));
    return end;
}

token *tokens_split(arena *pool, const char *source)
{
    token *const tokens = ARENA_NEW(pool, token, strlen(source) + 1);
    token *item = tokens;
    buffer text = {0};
    const char *at = skip_space(source);
    for (; *at; item++) {
        text.size = 0;
        const char *const end = read_token(at, item, &text);
        item->source = (batchrun_slice){at, (size_t)(end - at)};
        item->text = arena_copy(pool, text.size ? text.data : "", text.size);
        at = skip_space(end);
    }
    *item = (token){.source = {at, 0}, .text = ""};
    buffer_free(&text);
    return tokens;
}

bool token_is(const token *item, const char *spelling)
{
    return (item->kind == TOKEN_WORD || item->kind == TOKEN_SYMBOL) &&
           strcasecmp(item->text, spelling) == 0;
}
