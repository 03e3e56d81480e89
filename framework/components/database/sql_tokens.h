/* Enough of SQL's syntax to look at a script without its database. */
#pragma once

#include <batchrun/plugin.h>

typedef enum { DIALECT_SQLITE, DIALECT_POSTGRES } sql_dialect;

/* Each moves `*cursor` past what it finds. A token is empty at the end of the text. */
batchrun_slice sql_next_token(sql_dialect dialect, const char **cursor);
/* Finds a parameter of any spelling, such as :name, ? or $1. False at the end of the text. */
bool sql_next_parameter(sql_dialect dialect, const char **cursor, batchrun_slice *found);

/* In either letter case. */
bool sql_token_is(batchrun_slice token, const char *word);
bool sql_is_name_byte(char byte);
/* The line of `script` on which `at` stands, from 1. */
unsigned sql_line(const char *script, const char *at);
