#include "components/expression/sql_regexp.h"

#include "base/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    pcre2_code *code;
    pcre2_match_data *match;
} pattern;

static void free_pattern(void *memory)
{
    pattern *const compiled = memory;
    pcre2_match_data_free(compiled->match);
    pcre2_code_free(compiled->code);
    free(compiled);
}

static void fail(sqlite3_context *call, const char *what, int code)
{
    PCRE2_UCHAR reason[128];
    char message[192];
    pcre2_get_error_message(code, reason, sizeof reason);
    snprintf(message, sizeof message, "%s: %s", what, (const char *)reason);
    sqlite3_result_error(call, message, -1);
}

static pattern *compile(sqlite3_context *call, sqlite3_value *source)
{
    const PCRE2_SPTR text = sqlite3_value_text(source);
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *const program =
        pcre2_compile(text, (size_t)sqlite3_value_bytes(source), PCRE2_UTF | PCRE2_DOLLAR_ENDONLY,
                      &code, &offset, NULL);
    if (!program) {
        fail(call, "the REGEXP pattern is not valid", code);
        return NULL;
    }
    pcre2_jit_compile(program, PCRE2_JIT_COMPLETE);
    pattern *const compiled = memory_zeroed(1, sizeof *compiled);
    *compiled = (pattern){program, pcre2_match_data_create(1, NULL)};
    return compiled;
}

static void search(sqlite3_context *call, const pattern *compiled, sqlite3_value *subject)
{
    const PCRE2_SPTR text = sqlite3_value_text(subject);
    const size_t size = (size_t)sqlite3_value_bytes(subject);
    int code = pcre2_match(compiled->code, text, size, 0, 0, compiled->match, NULL);
    /* The JIT's stack is small; the interpreter's grows. */
    if (code == PCRE2_ERROR_JIT_STACKLIMIT)
        code = pcre2_match(compiled->code, text, size, 0, PCRE2_NO_JIT, compiled->match, NULL);
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        sqlite3_result_int(call, code >= 0);
    else
        fail(call, "REGEXP gave up", code);
}

static void regexp(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL ||
        sqlite3_value_type(arguments[1]) == SQLITE_NULL)
        return;
    pattern *const kept = sqlite3_get_auxdata(call, 0);
    pattern *const compiled = kept ? kept : compile(call, arguments[0]);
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
