/* An expression as a tree, for its type and for the fast path. SQLite never sees it. */
#pragma once

#include <batchrun/plugin.h>

typedef enum {
    TERM_OTHER, /* only SQLite can evaluate it */
    TERM_CONSTANT,
    TERM_FIELD,
    TERM_COMPARE,
    TERM_IS,
    TERM_IN, /* a value, then the list */
    TERM_AND,
    TERM_OR,
    TERM_NOT,
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_REMAINDER,
    TERM_ABS,
    TERM_ROUND,
    TERM_CASE, /* conditions and results in turn, then the result for none */
    TERM_COALESCE,
    TERM_NULLIF,
    TERM_CONCATENATE,
    TERM_LENGTH,
    TERM_LOWER,
    TERM_UPPER,
    TERM_TRIM,
    TERM_SUBSTR,
    TERM_LIKE, /* the text, then the pattern */
    TERM_GLOB
} term_kind;

enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4 };

typedef struct term {
    term_kind kind;
    const struct term *const *operands;
    size_t count;
    batchrun_value constant; /* plain, and padded if it is text */
    size_t input;            /* of a field */
    unsigned orders;         /* those for which a comparison is true */
    batchrun_slice source;   /* for messages */

    batchrun_column_type type;
    size_t depth, cost; /* an operand that is shared counts each time */
    bool fast;          /* the fast path can evaluate all of it */
} term;

/* Works out `depth`, `cost`, `fast` and, where the kind settles it, `type`. */
void term_complete(term *made);
/* Sets the kind or the type of a call, whose operands are set, from the function's name. */
void term_name_function(term *call, const char *name);

bool term_is_text(const term *item);
/* Whether one is text and the other a number, so that SQLite would compare them by their types or
 * by their spelling. */
bool term_mismatch(const term *left, const term *right);
