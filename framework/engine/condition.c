#include "engine/condition.h"

#include "base/buffer.h"
#include "engine/declarations.h"
#include "spec/name_table.h"
#include "spec/routes.h"
#include "spec/scalar.h"

#include <ctype.h>
#include <sqlite3.h>

#define STEPS "steps."

typedef struct {
    const job_spec *job;
    size_t step;
    const bind_scope *scope;
    arena pool;
    buffer sql;
    buffer values; /* of batchrun_value */
    error *err;
} translation;

static size_t word_size(const char *text, const char *signs)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || (unsigned char)text[size] >= 0x80 ||
           (text[size] && strchr(signs, text[size])))
        size++;
    return size;
}

/* A result is a number only if it is spelled as one would be, so 007 stays text. */
static batchrun_value value_of_result(arena *pool, const char *text)
{
    batchrun_value value = {.kind = BATCHRUN_VALUE_INTEGER};
    if (text && scalar_parse_int(text, &value.integer) &&
        !strcmp(text, scalar_spell_int(pool, value.integer)))
        return value;
    value.kind = BATCHRUN_VALUE_REAL;
    if (text && strchr(text, '.') && scalar_parse_number(text, &value.real))
        return value;
    return parameter_value(&(param_spec){.type = BATCHRUN_TEXT}, text);
}

static bool look_up(translation *work, const char *name, batchrun_value *value)
{
    const job_spec *const job = work->job;
    const ptrdiff_t param = name_table_get(job->param_names, name);
    if (param >= 0) {
        *value = parameter_value(&job->params[param], work->scope->params[param]);
        return true;
    }
    const char *key = NULL;
    const ptrdiff_t step = spec_find_result(&work->pool, job, name, &key);
    if (step < 0)
        return error_set(work->err, ERROR_USAGE, "\"%s\" names no parameter and no step's result",
                         name);
    if (!routes_may_precede(job, (size_t)step, work->step))
        return error_set(work->err, ERROR_USAGE, "step \"%s\" never ends before this one starts",
                         job->steps[step].name);
    const bind_scope *const scope = work->scope;
    *value = value_of_result(
        &work->pool,
        scope->result ? scope->result(scope->flow, &work->pool, (size_t)step, key) : NULL);
    return true;
}

static bool add_value(translation *work, const char *name, size_t size)
{
    batchrun_value value = {0};
    if (!look_up(work, arena_copy(&work->pool, name, size), &value))
        return false;
    buffer_add(&work->values, &value, sizeof value);
    buffer_add(&work->sql, " ? ", 3);
    return true;
}

/* The length of what starts here and is copied as it is. */
static size_t plain_size(const char *text)
{
    const char *const quote = *text == '\'' || *text == '"' ? strchr(text + 1, *text) : NULL;
    if (quote)
        return (size_t)(quote + 1 - text);
    if (!strncmp(text, "--", 2))
        return strcspn(text, "\n");
    return word_size(text, "_") ? word_size(text, "_") : 1;
}

/* Sets `*size` to the length of the next piece of the expression, and translates it. */
static bool translate_piece(translation *work, const char *text, size_t *size)
{
    const size_t quoted = *text == '\'';
    if (!strncmp(text + quoted, "${", 2)) {
        const size_t inside = strcspn(text + quoted + 2, "}");
        const char *const end = text + quoted + 2 + inside;
        *size = inside + 3 + 2 * quoted;
        if (*end && (!quoted || end[1] == '\''))
            return add_value(work, text + quoted + 2, inside);
    }
    if (*text == ':' || !strncmp(text, STEPS, strlen(STEPS))) {
        const size_t colon = *text == ':';
        *size = colon + word_size(text + colon, "_");
        if (text[*size] == '.')
            *size += 1 + word_size(text + *size + 1, "_-");
        if (text[*size] == '.')
            *size += 1 + word_size(text + *size + 1, "_");
        return add_value(work, text + colon, *size - colon);
    }
    *size = plain_size(text);
    const char *const piece = arena_copy(&work->pool, text, *size);
    if (strstr(piece, "${") || *text == '$' || *text == '?' || *text == ';')
        return error_set(work->err, ERROR_USAGE, "%s cannot stand here; join values with ||",
                         piece);
    if (name_table_get(work->job->param_names, piece) >= 0 && text[*size] != '(')
        return add_value(work, text, *size);
    buffer_add(&work->sql, text, *size);
    return true;
}

static bool translate(translation *work, const char *expression)
{
    buffer_add_text(&work->sql, "SELECT 1 WHERE (");
    for (size_t size = 0; *expression; expression += size)
        if (!translate_piece(work, expression, &size))
            return false;
    buffer_add(&work->sql, "\n)", sizeof "\n)");
    return true;
}

static void bind_all(sqlite3_stmt *statement, const buffer *values)
{
    const batchrun_value *const items = (const batchrun_value *)values->data;
    for (size_t i = 0; i < values->size / sizeof *items; i++) {
        const int place = (int)i + 1;
        if (items[i].kind == BATCHRUN_VALUE_TEXT)
            sqlite3_bind_text(statement, place, items[i].text, (int)items[i].size, NULL);
        else if (items[i].kind == BATCHRUN_VALUE_REAL)
            sqlite3_bind_double(statement, place, items[i].real);
        else if (items[i].kind != BATCHRUN_VALUE_NULL)
            sqlite3_bind_int64(statement, place, items[i].integer);
    }
}

static bool evaluate(const translation *work, bool *holds)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_open(":memory:", &db);
    if (code == SQLITE_OK)
        code = sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(db, work->sql.data, -1, &statement, NULL);
    if (code == SQLITE_OK) {
        bind_all(statement, &work->values);
        code = sqlite3_step(statement);
    }
    *holds = code == SQLITE_ROW;
    const bool ok = *holds || code == SQLITE_DONE ||
                    error_set(work->err, ERROR_USAGE, "%s", sqlite3_errmsg(db));
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return ok;
}

static bool decide(translation work, const char *key, const char *expression, bool *holds)
{
    error *const err = work.err;
    const bool ok = translate(&work, expression) && evaluate(&work, holds);
    buffer_free(&work.sql);
    buffer_free(&work.values);
    arena_free(&work.pool);
    return ok || error_wrap(err, "%s", key) ||
           error_hint(
               err,
               "write parameters as :name, results as steps.STEP.KEY, and text in single quotes");
}

bool condition_holds(const job_spec *job, size_t index, const char *expression,
                     const bind_scope *scope, bool *holds, error *err)
{
    return decide((translation){.job = job, .step = index, .scope = scope, .err = err}, "when",
                  expression, holds);
}

bool condition_allows_overlap(const job_spec *job, param_values params, bool *allows, error *err)
{
    const bind_scope scope = {.params = params};
    *allows = false;
    return !job->overlap || decide((translation){.job = job, .scope = &scope, .err = err},
                                   "overlap", job->overlap, allows);
}
