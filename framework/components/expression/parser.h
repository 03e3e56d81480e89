/* Builds the tree of an expression that SQLite has accepted. */
#pragma once

#include "components/expression/term.h"
#include "components/expression/tokens.h"

#include <sqlite3.h>

typedef struct {
    /* Given. The tree lasts as long as the step. */
    batchrun_context *context;
    sqlite3 *connection; /* reads the numbers, so that both paths see the same ones */
    const token *next;
    const batchrun_column *inputs;
    size_t input_count;

    /* The first comparison of text with a number, if any. */
    const term *mismatched[2];
    /* The first text that is used as a condition, if any. */
    const term *text_condition;
    bool lost;
} parser;

/* What the parser does not know becomes a TERM_OTHER, at worst the whole expression. */
const term *parser_read(parser *reading, bool condition);
