#include "components/expression/sql_regexp.h"

#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "components/records/matcher.h"

#include <stdlib.h>

static void free_pattern(void *compiled)
{
    matcher_free(compiled);
    free(compiled);
}

static batchrun_slice text_of(sqlite3_value *value)
{
    const char *const text = checked_value_text(value);
    return (batchrun_slice){text ?: "", (size_t)sqlite3_value_bytes(value)};
}

static matcher *compile(sqlite3_context *call, sqlite3_value *source)
{
    matcher *const compiled = memory_zeroed(1, sizeof *compiled);
    error err;
    if (matcher_compile(compiled, text_of(source), MATCHER_DOUBTS_TEXT, &err))
        return compiled;
    error_wrap(&err, "the REGEXP pattern is not valid");
    sqlite3_result_error(call, err.message, -1);
    free_pattern(compiled);
    return NULL;
}

static void search(sqlite3_context *call, const matcher *compiled, sqlite3_value *subject)
{
    const matcher_verdict verdict = matcher_search(compiled, text_of(subject));
    if (verdict == MATCHER_GAVE_UP)
        sqlite3_result_error(
            call, "REGEXP gave up: the search is too long, or the text is not UTF-8", -1);
    else
        sqlite3_result_int(call, verdict == MATCHER_FOUND);
}

static void regexp(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL ||
        sqlite3_value_type(arguments[1]) == SQLITE_NULL)
        return;
    matcher *const kept = sqlite3_get_auxdata(call, 0);
    matcher *const compiled = kept ?: compile(call, arguments[0]);
    if (!compiled)
        return;
    search(call, compiled, arguments[1]);
    /* Last, because SQLite may free it at once. */
    if (!kept)
        sqlite3_set_auxdata(call, 0, compiled, free_pattern);
}

int sql_regexp_register(sqlite3 *connection)
{
    return sqlite3_create_function(connection, "regexp", 2,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
                                   regexp, NULL, NULL);
}
