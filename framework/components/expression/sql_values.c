#include "components/expression/sql_values.h"

#include "base/sqlite_checked.h"
#include "base/text.h"
#include "components/records/value.h"

#include <math.h>
#include <string.h>

bool sql_values_plain(const batchrun_value *value, batchrun_column_type type, batchrun_value *plain)
{
    const batchrun_value given = *value;
    const bool decimal = type == BATCHRUN_COLUMN_DECIMAL;
    if (given.kind == BATCHRUN_VALUE_DECIMAL || (given.kind == BATCHRUN_VALUE_DIGITS && decimal)) {
        *plain = (batchrun_value){.kind = BATCHRUN_VALUE_REAL};
        return value_decimal_to_real(&given, &plain->real);
    }
    *plain = given;
    if (given.kind == BATCHRUN_VALUE_DIGITS)
        plain->integer = value_digits_to_integer(&given);
    if (given.kind == BATCHRUN_VALUE_DIGITS || given.kind == BATCHRUN_VALUE_BOOL)
        plain->kind = BATCHRUN_VALUE_INTEGER;
    if (given.kind == BATCHRUN_VALUE_JSON)
        plain->kind = BATCHRUN_VALUE_TEXT;
    if (given.kind == BATCHRUN_VALUE_INTEGER && decimal) {
        *plain = (batchrun_value){.real = (double)given.integer, .kind = BATCHRUN_VALUE_REAL};
        return plain->real < 0x1p63 && (int64_t)plain->real == given.integer;
    }
    return true;
}

/* SQLite takes a null pointer for NULL, whatever the size. */
static const char *text_of(const batchrun_value *value)
{
    return value->size ? value->text : "";
}

int sql_values_bind(sqlite3_stmt *statement, int number, const batchrun_value *plain)
{
    switch (plain->kind) {
    case BATCHRUN_VALUE_NULL:
        return sqlite3_bind_null(statement, number);
    case BATCHRUN_VALUE_INTEGER:
        return sqlite3_bind_int64(statement, number, plain->integer);
    case BATCHRUN_VALUE_REAL:
        return sqlite3_bind_double(statement, number, plain->real);
    default:
        return sqlite3_bind_text(statement, number, text_of(plain), (int)plain->size,
                                 SQLITE_STATIC);
    }
}

void sql_values_return(sqlite3_context *call, const batchrun_value *plain)
{
    if (plain->kind == BATCHRUN_VALUE_NULL)
        sqlite3_result_null(call);
    else if (plain->kind == BATCHRUN_VALUE_INTEGER)
        sqlite3_result_int64(call, plain->integer);
    else if (plain->kind == BATCHRUN_VALUE_REAL)
        sqlite3_result_double(call, plain->real);
    else
        sqlite3_result_text(call, text_of(plain), (int)plain->size, SQLITE_STATIC);
}

static const char *read_text(batchrun_context *context, cpu_level level, sqlite3_value *cell,
                             batchrun_value *value)
{
    const char *const text = checked_value_text(cell);
    const size_t size = (size_t)sqlite3_value_bytes(cell);
    char *const copy = context->host->scratch(context, size);
    if (size)
        memcpy(copy, text, size);
    if (text_valid_utf8(level, (batchrun_slice){copy, size}) != size)
        return "text that is not valid UTF-8";
    *value = value_of_text(BATCHRUN_VALUE_TEXT, copy, size);
    return NULL;
}

const char *sql_values_read(batchrun_context *context, cpu_level level, sqlite3_stmt *row,
                            int column, batchrun_value *value)
{
    /* The cell is "unprotected", which means nothing on a connection without a mutex. */
    sqlite3_value *const cell = sqlite3_column_value(row, column);
    *value = (batchrun_value){0};
    switch (sqlite3_value_type(cell)) {
    case SQLITE_NULL:
        return NULL;
    case SQLITE_INTEGER:
        value->kind = BATCHRUN_VALUE_INTEGER;
        value->integer = sqlite3_value_int64(cell);
        return NULL;
    case SQLITE_FLOAT:
        value->real = sqlite3_value_double(cell);
        if (!isfinite(value->real))
            return "an infinite number";
        value->kind = BATCHRUN_VALUE_REAL;
        return NULL;
    case SQLITE_TEXT:
        return read_text(context, level, cell, value);
    default:
        return "a blob";
    }
}

const char *sql_values_type_name(batchrun_column_type type)
{
    switch (type) {
    case BATCHRUN_COLUMN_ANY:
        return "";
    case BATCHRUN_COLUMN_INT:
    case BATCHRUN_COLUMN_BOOL:
        return "INTEGER";
    case BATCHRUN_COLUMN_DECIMAL:
        return "REAL";
    default:
        return "TEXT";
    }
}
