#include "components/expression/sql_functions.h"

#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_ARGUMENTS 127

typedef struct {
    batchrun_call call; /* first, so that the host can get from it to the rest */
    const batchrun_function *function;
    sqlite3_context *result;
    bool failed;
} sql_call;

BATCHRUN_PRINTF(2, 3) static void fail(batchrun_call *call, const char *format, ...)
{
    sql_call *const self = (sql_call *)call;
    if (self->failed)
        return;
    char message[1024];
    const int start = snprintf(message, sizeof message, "%s(): ", self->function->name);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + start, sizeof message - (size_t)start, format, arguments);
    va_end(arguments);
    sqlite3_result_error(self->result, message, -1);
    self->failed = true;
}

static void give_integer(batchrun_call *call, int64_t integer)
{
    if (!((sql_call *)call)->failed)
        sqlite3_result_int64(((sql_call *)call)->result, integer);
}

static void give_real(batchrun_call *call, double real)
{
    if (!isfinite(real))
        fail(call, "the result is not finite");
    if (!((sql_call *)call)->failed)
        sqlite3_result_double(((sql_call *)call)->result, real);
}

static void give_text(batchrun_call *call, const char *data, size_t size)
{
    char *const copy = memory_resize(NULL, size + BATCHRUN_PADDING, 1);
    if (size)
        memcpy(copy, data, size);
    if (text_valid_utf8(CPU_PORTABLE, (batchrun_slice){copy, size}) != size)
        fail(call, "the result is not valid UTF-8");
    if (((sql_call *)call)->failed)
        free(copy);
    else
        sqlite3_result_text64(((sql_call *)call)->result, copy, size, free, SQLITE_UTF8);
}

static bool take_argument(sqlite3_value *cell, batchrun_value *value)
{
    const int type = sqlite3_value_type(cell);
    *value = (batchrun_value){0};
    if (type == SQLITE_INTEGER)
        *value =
            (batchrun_value){.integer = sqlite3_value_int64(cell), .kind = BATCHRUN_VALUE_INTEGER};
    if (type == SQLITE_FLOAT)
        *value = (batchrun_value){.real = sqlite3_value_double(cell), .kind = BATCHRUN_VALUE_REAL};
    if (type == SQLITE_TEXT) {
        value->kind = BATCHRUN_VALUE_TEXT;
        value->text = checked_value_text(cell);
        value->size = (uint32_t)sqlite3_value_bytes(cell);
    }
    return type != SQLITE_BLOB;
}

static void perform(sqlite3_context *result, int count, sqlite3_value **cells)
{
    batchrun_value values[MOST_ARGUMENTS];
    sql_call self = {{values, (size_t)count, give_integer, give_real, give_text, fail},
                     sqlite3_user_data(result),
                     result,
                     false};
    if (count > MOST_ARGUMENTS)
        fail(&self.call, "it has more than %d arguments", MOST_ARGUMENTS);
    for (int i = 0; !self.failed && i < count; i++)
        if (!take_argument(cells[i], &values[i]))
            fail(&self.call, "argument %d is a blob", i + 1);
    if (!self.failed)
        self.function->call(&self.call);
}

/* Only for the job's own SQL: a table or an index that used one could not be read without it. */
int sql_functions_register(sqlite3 *connection, const batchrun_function *const *functions)
{
    int code = SQLITE_OK;
    for (; code == SQLITE_OK && functions && *functions; functions++) {
        void *data = NULL;
        memcpy((void *)&data, (const void *)functions, sizeof data);
        code = sqlite3_create_function(connection, (*functions)->name, (*functions)->argument_count,
                                       SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY, data,
                                       perform, NULL, NULL);
    }
    return code;
}
