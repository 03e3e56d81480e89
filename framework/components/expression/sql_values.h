/* Values on their way into SQLite and out of it. */
#pragma once

#include "base/cpu.h"

#include <batchrun/plugin.h>

#include <sqlite3.h>

/* Sets `*plain` to the value as SQLite holds it: of kind NULL, INTEGER, REAL or TEXT. A bool is 0
 * or 1, and every number of a decimal column is a real. False if that would lose digits. */
bool sql_values_plain(const batchrun_value *value, batchrun_column_type type,
                      batchrun_value *plain);

/* Each takes a plain value, whose text is borrowed for as long as SQLite may read it. */
int sql_values_bind(sqlite3_stmt *statement, int number, const batchrun_value *plain);
void sql_values_return(sqlite3_context *call, const batchrun_value *plain);

/* Sets `*value` from a column of the current row, with any text copied to the worker's scratch
 * memory. Returns NULL, or what the column holds that no record can, such as "a blob". */
const char *sql_values_read(batchrun_context *context, cpu_level level, sqlite3_stmt *row,
                            int column, batchrun_value *value);

/* The declared type that gives a column of SQLite the right affinity; "" for any. */
const char *sql_values_type_name(batchrun_column_type type);
