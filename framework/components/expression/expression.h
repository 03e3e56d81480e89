/* A processor's expressions, checked against its schema. They last as long as the step, and any
 * worker may use them through an evaluator. */
#pragma once

#include "components/expression/term.h"
#include "repository/database.h"

typedef struct {
    const char *label; /* for messages: where, field "total" */
    const char *text;
    bool condition;
    batchrun_schema schema; /* kept only with a lookup */

    const char *sql;         /* selects its value from the record table with its number */
    batchrun_column *inputs; /* the fields it uses; `undeclared` if they are not in the schema */
    size_t input_count;
    const term *tree;
} expression;

/* Part of a processor's state. */
typedef struct {
    const char *lookup; /* the option */
    expression *items;
    size_t count;
} expression_set;

/* clang-format off */
#define EXPRESSION_LOOKUP_OPTION(at)                                                               \
    {"lookup", BATCHRUN_PATH, (at) + offsetof(expression_set, lookup),                             \
     .help = "A SQLite database whose tables subqueries may read"}
/* clang-format on */

/* For check: makes room for this many expressions. */
bool expression_set_begin(batchrun_context *context, expression_set *set, size_t capacity);
/* For check: adds an expression over records of `schema`. Messages call it `noun`, followed by
 * `name` unless that is NULL. NULL on failure. */
const expression *expression_set_add(batchrun_context *context, expression_set *set,
                                     const char *noun, const char *name, const char *text,
                                     bool condition, const batchrun_schema *schema);
/* For open: checks them again against the lookup, which must exist by now. */
bool expression_set_open(batchrun_context *context, expression_set *set);

/* Opens a connection that can read the lookup, if there is one, and can change nothing. */
bool expression_connect(const batchrun_run *run, database *db, const char *lookup, error *err);
