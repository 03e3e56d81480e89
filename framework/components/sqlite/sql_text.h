/* SQL as text: enough of its syntax to look at a script without its database. */
#pragma once

#include "components/database/script.h"

#include <sqlite3.h>

sql_splitter sql_text_next_statement;
/* For check: fails if the script is empty or has a syntax error. */
bool sql_text_check_syntax(batchrun_context *context, const char *script);

/* Adds the names, quoted, with commas between them. */
void sql_text_add_names(sqlite3_str *sql, batchrun_list names);
