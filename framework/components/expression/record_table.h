/* The virtual table through which SQLite sees records. It never ends: each step of a statement over
 * it reads whichever record the table points at. So a statement is started once for a whole run,
 * and its constants, patterns and temporary indexes are made once. */
#pragma once

#include <batchrun/plugin.h>

#include <sqlite3.h>

typedef struct {
    const batchrun_column *columns;
    size_t count;
    batchrun_value **values; /* of each column */
    size_t row;
} record_table;

/* Makes the table known as "batchrun record N", in place of any with that number. It must not move
 * while the connection may use it. */
void record_table_register(record_table *table, sqlite3 *connection, size_t number);
