/* What the sql tasklet does when its database is a SQLite file. */
#pragma once

#include "base/buffer.h"
#include "components/sqlite/connection.h"

typedef struct {
    database_options database;
    const char *sql;
    /* Empty until the script has run. Then a number, and a packed name and value for each result.
     */
    buffer outcome;
} sql_script;

/* Only functions, for a state that starts with sql_script. The caller saves the outcome. */
extern const batchrun_component sqlite_script;
