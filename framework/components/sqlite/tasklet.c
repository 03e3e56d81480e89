/* Runs a script of SQL as one transaction, which the step's checkpoint commits.
 *
 * The script's own BEGIN and COMMIT are passed over. Statements that cannot be in a transaction may
 * stand at its start, and are then run before it; all of them are safe to repeat. */
#include "components/sqlite/tasklet.h"

#include "base/pack.h"
#include "base/sqlite_checked.h"
#include "components/expression/sql_parameters.h"
#include "components/records/value.h"
#include "components/sqlite/positions.h"
#include "components/sqlite/sql_text.h"

static bool check(batchrun_context *context)
{
    const sql_script *const self = context->state;
    return connection_check(context) && sql_text_check_syntax(context, self->sql) &&
           script_check_statements(context, sql_text_next_statement, self->sql) &&
           script_check_parameters(context, DIALECT_SQLITE, self->sql);
}

static bool open_script(batchrun_context *context, batchrun_slice saved)
{
    sql_script *const self = context->state;
    connection_retain(context);
    buffer_add(&self->outcome, saved.data, saved.size);
    return true;
}

static void pack_row(buffer *out, sqlite3_stmt *row)
{
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const int type = sqlite3_column_type(row, column);
        if (type == SQLITE_BLOB)
            continue;
        const double real = sqlite3_column_double(row, column);
        value_spelling room = {0};
        if (type == SQLITE_FLOAT && __builtin_isfinite(real))
            value_spell_real(room.bytes, real);
        pack_text(out, checked_column_name(row, column));
        pack_text(out, *room.bytes ? room.bytes : checked_column_text(row, column) ?: "");
    }
}

/* Leaves the statement's row in `out`, if it gives exactly one. */
static bool run_to_end(connection *link, sqlite3_stmt *statement, const char *hint, buffer *out)
{
    int code = SQLITE_OK;
    size_t rows = 0;
    out->size = 0;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        out->size = 0;
        if (++rows == 1)
            pack_row(out, statement);
    }
    return code == SQLITE_DONE || connection_fail(link, hint);
}

static bool run_statement(connection *link, unsigned line, batchrun_slice text, buffer *row)
{
    char hint[128];
    sqlite3_snprintf(sizeof hint, hint,
                     "see the statement at line %u of the SQL; the script has been undone", line);
    sqlite3_stmt *const statement =
        connection_prepare(link, hint, "%.*s", (int)text.size, text.data);
    const bool ran = statement && sql_parameters_bind(link->caller, statement) &&
                     run_to_end(link, statement, hint, row);
    sqlite3_finalize(statement);
    return ran;
}

static bool run_script(connection *link, sql_script *self)
{
    buffer row = {0};
    bool ran = connection_open(link, true);
    link->interruptible = true;
    sql_statement next;
    unsigned line = 1;
    const char *counted = self->sql;
    for (const char *cursor = self->sql; ran && sql_text_next_statement(&cursor, &next);) {
        line += sql_line(counted, next.text.data) - 1;
        counted = next.text.data;
        ran = next.kind == STATEMENT_BRACKET ||
              ((next.kind == STATEMENT_OUTSIDE || connection_begin(link)) &&
               run_statement(link, line, next.text, &row));
    }
    if (ran) {
        pack_number(&self->outcome, 1);
        buffer_add(&self->outcome, row.data, row.size);
    }
    buffer_free(&row);
    return ran;
}

static bool call(batchrun_context *context, bool *finished)
{
    sql_script *const self = context->state;
    connection *const link = connection_enter(context);
    *finished = self->outcome.size || run_script(link, self);
    /* Another attempt must not meet this one's temporary tables or attached files. */
    if (!*finished)
        connection_close(link);
    else
        script_publish_results(context, buffer_slice(&self->outcome));
    return connection_leave(link, *finished);
}

static void close_script(batchrun_context *context)
{
    sql_script *const self = context->state;
    buffer_free(&self->outcome);
    connection_release(context);
}

const batchrun_component sqlite_script = {
    .check = check,
    .open = open_script,
    .close = close_script,
    .prepare = positions_prepare,
    .commit = positions_commit,
    .recall = positions_recall,
    .forget = positions_forget,
    .call = call,
};
