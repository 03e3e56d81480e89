/* A writer's `sql`: statements that run for each record. A :name is a parameter of the job if
 * there is one of that name, and otherwise a field. */
#pragma once

#include "components/database/script.h"

#include <stddef.h>

/* The lists last as long as the step. */
typedef struct {
    batchrun_list fields, parameters;
} record_script;

bool record_script_check(batchrun_context *context, sql_dialect dialect,
                         sql_splitter *next_statement, const char *script, record_script *names);
/* Fails if the batch has a field with the name of a parameter that is in use. */
bool record_script_accept(batchrun_context *context, const record_script *names,
                          const batchrun_batch *batch);
/* The place of a name among the fields, or -1. */
ptrdiff_t record_script_find(const record_script *names, const char *name);
