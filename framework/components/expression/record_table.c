#include "components/expression/record_table.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "components/expression/sql_values.h"
#include "components/records/value.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    sqlite3_vtab base;
    const record_table *records;
} open_table;

/* WITHOUT ROWID, or a field named oid or rowid would silently mean the row's number. */
static int connect_table(sqlite3 *connection, void *argument, int count,
                         const char *const *arguments, sqlite3_vtab **result, char **message)
{
    (void)count, (void)arguments, (void)message;
    const record_table *const records = argument;
    sqlite3_str *const text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "CREATE TABLE x(");
    for (size_t i = 0; i < records->count; i++)
        sqlite3_str_appendf(text, "\"%w\" %s, ", records->columns[i].name,
                            sql_values_type_name(records->columns[i].type));
    sqlite3_str_appendall(text, "\"batchrun key\" HIDDEN PRIMARY KEY) WITHOUT ROWID");
    char *const sql = checked_str_finish(text);
    const int code = sqlite3_declare_vtab(connection, sql);
    sqlite3_free(sql);
    if (code != SQLITE_OK)
        return code;
    open_table *const table = memory_zeroed(1, sizeof *table);
    table->records = records;
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* The planner builds a temporary index for a subquery only if it expects many runs. */
static int plan(sqlite3_vtab *table, sqlite3_index_info *choice)
{
    (void)table;
    choice->estimatedRows = 1000000;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    *cursor = memory_zeroed(1, sizeof **cursor);
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int rewind_cursor(sqlite3_vtab_cursor *cursor, int index, const char *name, int count,
                         sqlite3_value **arguments)
{
    (void)cursor, (void)index, (void)name, (void)count, (void)arguments;
    return SQLITE_OK;
}

/* As xNext it succeeds, and as xEof it says no. */
static int carry_on(sqlite3_vtab_cursor *cursor)
{
    (void)cursor;
    return 0;
}

static int fail_lost_digits(sqlite3_context *call, const char *name, const batchrun_value *value)
{
    value_spelling room;
    char *const message = checked_mprintf("column \"%s\": %s would lose digits as a real number",
                                          name, value_quote(value_text(value, &room)).text);
    sqlite3_result_error(call, message, -1);
    sqlite3_free(message);
    return SQLITE_MISMATCH;
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *call, int column)
{
    const record_table *const records = ((const open_table *)cursor->pVtab)->records;
    if ((size_t)column >= records->count)
        return SQLITE_OK;
    const batchrun_value *const value = &records->values[column][records->row];
    batchrun_value plain;
    if (!sql_values_plain(value, records->columns[column].type, &plain))
        return fail_lost_digits(call, records->columns[column].name, value);
    sql_values_return(call, &plain);
    return SQLITE_OK;
}

void record_table_register(record_table *table, sqlite3 *connection, size_t number)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = rewind_cursor,
        .xNext = carry_on,
        .xEof = carry_on,
        .xColumn = read_column,
    };
    char name[48];
    snprintf(name, sizeof name, "batchrun record %zu", number);
    sqlite3_create_module(connection, name, &module, table);
}
