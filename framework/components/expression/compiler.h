/* Has SQLite judge one expression, and finds the fields that it uses. */
#pragma once

#include "components/expression/expression.h"

typedef struct {
    batchrun_context *context;
    database *db;
    const batchrun_schema *schema;
    size_t number; /* of the expression's record table */
    bool has_lookup;
    bool checking; /* a table that the lookup lacks is no failure yet */
} compiler_task;

/* Fills in the rest of `item` from its label, text and condition. */
bool compiler_run(const compiler_task *task, expression *item);
