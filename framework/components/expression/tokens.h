/* An expression cut into SQL's tokens, without its white space and comments. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

typedef enum {
    TOKEN_END,
    TOKEN_WORD, /* a keyword or a bare name */
    TOKEN_NAME, /* a quoted name, or names joined by dots */
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_PARAMETER,
    TOKEN_SYMBOL
} token_kind;

typedef struct {
    token_kind kind;
    batchrun_slice source;
    const char *text; /* without quotes */
    bool dotted;
    bool field; /* set by the caller: it names a field, whatever SQLite would make of it */
} token;

/* The last token is a TOKEN_END. Any text is accepted; judging it is SQLite's job. */
token *tokens_split(arena *pool, const char *source);

/* Whether it is this keyword, in any letter case, or this symbol. */
bool token_is(const token *item, const char *spelling);
