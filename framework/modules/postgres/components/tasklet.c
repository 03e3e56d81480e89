/* The sql tasklet. It runs a script as one transaction, which the step's checkpoint commits: here
 * if its database is PostgreSQL, and otherwise through components/sqlite/tasklet.c.
 *
 * The script's own BEGIN and COMMIT are passed over. Statements that cannot be in a transaction may
 * stand at its start, and are then run before it. */
#include "components/sqlite/tasklet.h"

#include "base/pack.h"
#include "base/path.h"
#include "base/url.h"
#include "modules/postgres/components/components.h"
#include "modules/postgres/components/position.h"
#include "modules/postgres/components/statement.h"
#include "modules/postgres/components/values.h"

#include <stdlib.h>

typedef struct {
    sql_script script; /* first, for the SQLite functions */
    server_options server;
    position place;
    bool on_server;
} any_script;

/* The database is no path option, since that could take no secret and no connection string. */
static const batchrun_option options[] = {
    {"database", BATCHRUN_TEXT, offsetof(any_script, server.address), .required = true,
     .help = "A SQLite file, or a postgresql:// URL or connection string"},
    {"lock_timeout", BATCHRUN_DURATION, offsetof(any_script, server.lock_timeout), .fallback = "1m",
     .tuning = true, .help = "How long to wait for another program's lock"},
    {"sql", BATCHRUN_TEXT, offsetof(any_script, script.sql), .required = true,
     .references = BATCHRUN_SQL, .help = "The statements, with the job's parameters as :name"},
    {0},
};

/* ---- On PostgreSQL ---- */

static bool check_on_server(batchrun_context *context)
{
    any_script *const self = context->state;
    const char *const sql = self->script.sql;
    return statement_check_script(context, sql) &&
           script_check_statements(context, statement_next, sql) &&
           script_check_parameters(context, DIALECT_POSTGRES, sql) &&
           session_check(context, &self->server, false);
}

static bool open_on_server(batchrun_context *context, batchrun_slice saved)
{
    any_script *const self = context->state;
    buffer_add(&self->script.outcome, saved.data, saved.size);
    return position_open(context, &self->server, &self->place);
}

static void pack_row(const postgres_connection *link, const PGresult *rows, buffer *out)
{
    for (int column = 0; column < link->pq.PQnfields(rows); column++) {
        const char *const text = postgres_text(link, rows, 0, (size_t)column) ?: "";
        const bool is_truth = *text && link->pq.PQftype(rows, column) == TYPE_BOOL;
        pack_text(out, link->pq.PQfname(rows, column));
        pack_text(out, !is_truth ? text : *text == 't' ? "1" : "0");
    }
}

typedef struct {
    buffer row; /* of the statement, if it has given exactly one */
    size_t rows;
} statement_result;

static void note_row(const postgres_connection *link, const PGresult *row, void *argument)
{
    statement_result *const result = argument;
    result->row.size = 0;
    if (++result->rows == 1)
        pack_row(link, row, &result->row);
}

static bool run_statement(session *server, const any_script *self, batchrun_slice text,
                          statement_result *result)
{
    const numbered_statement numbered = statement_number(server->caller, &server->pool, text);
    result->rows = result->row.size = 0;
    if (session_stream(server, numbered.sql, statement_values(&numbered), note_row, result))
        return true;
    if (server->err.class == ERROR_FATAL && strcmp(server->link.sqlstate, "42501") != 0)
        error_hint(&server->err,
                   "see the statement at line %u of the SQL; the script has been undone",
                   sql_line(self->script.sql, text.data));
    return session_fail(server);
}

static bool run_script(session *server, any_script *self)
{
    statement_result last = {0};
    sql_statement next;
    bool ran = session_connect(server);
    for (const char *cursor = self->script.sql; ran && statement_next(&cursor, &next);)
        ran = next.kind == STATEMENT_BRACKET ||
              ((next.kind == STATEMENT_OUTSIDE || position_begin(server, &self->place)) &&
               run_statement(server, self, next.text, &last));
    /* The script may have changed where the table of positions is looked for, and by whom. */
    ran =
        ran && session_run(server, "SET CONSTRAINTS ALL IMMEDIATE; RESET ROLE; RESET search_path");
    if (ran) {
        pack_number(&self->script.outcome, 1);
        buffer_add(&self->script.outcome, last.row.data, last.row.size);
    }
    buffer_free(&last.row);
    return ran;
}

/* The transaction holds only this call's work, so losing it calls for no more than another call. */
static bool call_on_server(batchrun_context *context, bool *finished)
{
    any_script *const self = context->state;
    session *const server = session_enter(context, &self->server);
    *finished = self->script.outcome.size || run_script(server, self);
    if (*finished) {
        script_publish_results(context, buffer_slice(&self->script.outcome));
    } else {
        session_roll_back(server);
        if (server->err.class == ERROR_UNDONE)
            server->err.class = ERROR_TRANSIENT;
        session_fail(server);
    }
    return session_leave(server, *finished);
}

static void close_on_server(batchrun_context *context)
{
    any_script *const self = context->state;
    position_close(context, &self->server, &self->place);
    buffer_free(&self->script.outcome);
}

/* ---- On either ---- */

static const char *file_named(batchrun_context *context, const char *text)
{
    const char *const home = getenv("HOME");
    if (strcmp(text, "-") == 0)
        return text;
    arena pool = {0};
    const char *const path = home && *home == '/' && strncmp(text, "~/", 2) == 0
                                 ? path_absolute(&pool, home, text + 2)
                                 : path_absolute(&pool, context->run->folder, text);
    const char *const kept =
        memcpy(context->host->allocate(context, strlen(path) + 1), path, strlen(path) + 1);
    arena_free(&pool);
    return kept;
}

static bool check(batchrun_context *context)
{
    any_script *const self = context->state;
    const char *const address = self->server.address;
    context->host->declare_traits(context, BATCHRUN_TRAIT_ADDS);
    self->on_server = url_is_postgres(address);
    if (self->on_server)
        return check_on_server(context);
    if (!*address || url_is(address))
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "database must be a SQLite file or a postgresql:// URL");
    self->script.database = (database_options){.path = file_named(context, address),
                                               .lock_timeout = self->server.lock_timeout};
    return sqlite_script.check(context);
}

static bool open_script(batchrun_context *context, batchrun_slice saved)
{
    const any_script *const self = context->state;
    return self->on_server ? open_on_server(context, saved) : sqlite_script.open(context, saved);
}

static bool save(batchrun_context *context)
{
    const any_script *const self = context->state;
    context->host->save(context, self->script.outcome.data, self->script.outcome.size);
    return true;
}

static bool call(batchrun_context *context, bool *finished)
{
    const any_script *const self = context->state;
    return self->on_server ? call_on_server(context, finished)
                           : sqlite_script.call(context, finished);
}

static bool prepare(batchrun_context *context, batchrun_slice bytes)
{
    any_script *const self = context->state;
    return self->on_server ? position_prepare(context, &self->server, &self->place, bytes)
                           : sqlite_script.prepare(context, bytes);
}

static bool commit(batchrun_context *context)
{
    any_script *const self = context->state;
    return self->on_server ? position_commit(context, &self->server, &self->place)
                           : sqlite_script.commit(context);
}

static bool recall(batchrun_context *context)
{
    any_script *const self = context->state;
    return self->on_server ? position_recall(context, &self->server, &self->place)
                           : sqlite_script.recall(context);
}

static bool forget(batchrun_context *context)
{
    any_script *const self = context->state;
    return self->on_server ? position_forget(context, &self->server, &self->place, NULL)
                           : sqlite_script.forget(context);
}

static void close_script(batchrun_context *context)
{
    const any_script *const self = context->state;
    (self->on_server ? close_on_server : sqlite_script.close)(context);
}

const batchrun_component sql_tasklet = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_TASKLET,
    .type = "sql",
    .help = "Run a script on a SQLite or PostgreSQL database, exactly once",
    .version = 1,
    .options = options,
    .state_size = sizeof(any_script),
    .check = check,
    .open = open_script,
    .save = save,
    .close = close_script,
    .prepare = prepare,
    .commit = commit,
    .recall = recall,
    .forget = forget,
    .call = call,
};
