#include "modules/postgres/components/session.h"

#include "base/clock.h"
#include "components/failure.h"

#include <string.h>

static bool is_stopping(void *argument)
{
    const session *const self = argument;
    return self->caller->host->stopping(self->caller);
}

bool session_check(batchrun_context *context, server_options *options, bool shared)
{
    arena pool = {0};
    session *const self =
        shared ? context->host->share(context, arena_format(&pool, "postgres:%s", options->address),
                                      sizeof *self)
               : context->host->allocate(context, sizeof *self);
    arena_free(&pool);
    options->session = self;
    if (!self->link.stopping) {
        self->link = (postgres_connection){.stopping = is_stopping, .stopping_argument = self};
        pthread_mutex_init(&self->lock, NULL);
    }
    return postgres_identify(&self->link, options->address, &self->err) ||
           component_fail(context, &self->err);
}

void session_retain(const server_options *options)
{
    options->session->users++;
}

void session_release(const server_options *options)
{
    session *const self = options->session;
    if (--self->users)
        return;
    postgres_close(&self->link);
    self->writing = self->lost = false;
}

session *session_enter(batchrun_context *context, const server_options *options)
{
    session *const self = options->session;
    pthread_mutex_lock(&self->lock);
    self->caller = context;
    self->options = options;
    return self;
}

bool session_leave(session *self, bool succeeded)
{
    arena_free(&self->pool);
    pthread_mutex_unlock(&self->lock);
    return succeeded;
}

void session_roll_back(session *self)
{
    error ignored;
    if (self->link.handle && self->link.pq.PQtransactionStatus(self->link.handle) != PQTRANS_IDLE &&
        !postgres_script(&self->link, "ROLLBACK", &ignored))
        postgres_close(&self->link);
    self->writing = self->lost = false;
}

/* A deadlock would come again as long as the transaction kept its earlier locks. */
bool session_fail(session *self)
{
    if (self->writing && self->err.class == ERROR_TRANSIENT &&
        strncmp(self->link.sqlstate, "40", 2) == 0)
        postgres_close(&self->link);
    self->lost = self->lost || (self->writing && !self->link.handle);
    if (self->lost && self->err.class == ERROR_TRANSIENT) {
        self->err.class = ERROR_UNDONE;
        error_hint(&self->err, "run the same command to resume, or give the step a `retry`");
    }
    return component_fail(self->caller, &self->err);
}

/* Text must be spelled in one way, whatever the server's own settings are. */
bool session_connect(session *self)
{
    if (self->lost)
        return component_fail(self->caller, &self->err);
    if (self->link.handle)
        return true;
    const int64_t patience = self->options->lock_timeout / MILLISECOND + 1;
    self->connections++;
    if ((postgres_connect(&self->link, self->options->address, &self->err) || session_fail(self)) &&
        session_run(self,
                    POSTGRES_COMMIT_DURABLY
                    "SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex;"
                    "SET standard_conforming_strings = on; SET lock_timeout = %d",
                    patience < INT32_MAX ? (int)patience : 0))
        return true;
    postgres_close(&self->link);
    return false;
}

bool session_begin(session *self)
{
    if (!session_connect(self))
        return false;
    if (self->writing)
        return true;
    self->transactions++;
    self->writing = session_run(self, "BEGIN ISOLATION LEVEL READ COMMITTED");
    return self->writing;
}

/* The server answers the COMMIT of a failed transaction with a rollback, and no error. */
bool session_commit(session *self)
{
    if (!self->writing || self->lost)
        return !self->lost || session_connect(self);
    if (session_run(self, "SELECT; COMMIT")) {
        self->writing = false;
        return true;
    }
    postgres_close(&self->link);
    return session_fail(self);
}

bool session_run(session *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const sql = arena_format_list(&self->pool, format, arguments);
    va_end(arguments);
    return postgres_script(&self->link, sql, &self->err) || session_fail(self);
}

PGresult *session_query(session *self, const char *sql, postgres_values values)
{
    PGresult *const rows = postgres_query(&self->link, sql, values, &self->err);
    if (!rows)
        session_fail(self);
    return rows;
}

bool session_text(session *self, const char **found, const char *sql, postgres_values values)
{
    PGresult *const rows = session_query(self, sql, values);
    const char *const text = rows && postgres_row_count(&self->link, rows)
                                 ? postgres_text(&self->link, rows, 0, 0)
                                 : NULL;
    *found = text ? arena_text(&self->pool, text) : NULL;
    postgres_clear(&self->link, rows);
    return rows != NULL;
}

bool session_stream(session *self, const char *sql, postgres_values values, row_visitor *visit,
                    void *argument)
{
    postgres_connection *const link = &self->link;
    if (!postgres_send(link, sql, NULL, values, &self->err))
        return false;
    link->pq.PQsetSingleRowMode(link->handle);
    bool ran = true;
    for (PGresult *result; link->handle && postgres_receive(link, &result, &self->err) && result;) {
        const ExecStatusType status = link->pq.PQresultStatus(result);
        if (status == PGRES_SINGLE_TUPLE)
            visit(link, result, argument);
        else if (status == PGRES_FATAL_ERROR)
            ran = postgres_fail(link, result, &self->err);
        postgres_clear(link, result);
    }
    return ran && link->handle;
}

/* to_regclass alone may answer from a cache that predates the wait for a lock. Reading a catalog
 * renews that. */
bool session_has_table(session *self, const char *quoted_name, bool *found)
{
    const char *name = NULL;
    const bool ran =
        session_text(self, &name, "SELECT relname FROM pg_class WHERE oid = to_regclass($1)",
                     POSTGRES_VALUES(POSTGRES_TEXT(quoted_name)));
    *found = name != NULL;
    return ran;
}

bool session_savepoint(session *self)
{
    return session_run(self, "SAVEPOINT batchrun");
}

bool session_end_savepoint(session *self, bool kept)
{
    if (self->lost)
        return component_fail(self->caller, &self->err);
    if (session_run(self, "%sRELEASE batchrun", kept ? "" : "ROLLBACK TO batchrun; "))
        return true;
    postgres_close(&self->link);
    return session_fail(self);
}
