/* The job's parameters in SQL, as :name. */
#pragma once

#include <batchrun/plugin.h>

#include <sqlite3.h>

/* Sets `*plain` to the value of the parameter spelled as in SQL (":day"; NULL for a bare "?"), as
 * `sql_values_plain` gives it. Fails, with the nearest name, if the job has no such parameter. */
bool sql_parameters_get(batchrun_context *context, const char *spelling, batchrun_value *plain);

/* Binds every parameter of the statement in that way. Call it in check too, so that the values
 * become part of the step's definition. */
bool sql_parameters_bind(batchrun_context *context, sqlite3_stmt *statement);
