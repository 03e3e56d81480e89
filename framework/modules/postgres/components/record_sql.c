/* The writer's `sql`. The statements of many records travel in one pipeline, without waiting for
 * each reply. */
#include "base/memory.h"
#include "modules/postgres/components/writer.h"

#include <stdlib.h>

enum { PIPELINE_ROWS = 512 };

static void take_apart(batchrun_context *context, postgres_load *self)
{
    sql_statement next;
    size_t count = 0;
    for (const char *cursor = self->load.sql; statement_next(&cursor, &next);)
        count++;
    self->statements = ARENA_NEW(&self->pool, record_statement, count);
    for (const char *cursor = self->load.sql; statement_next(&cursor, &next);) {
        record_statement *const each = &self->statements[self->statement_count++];
        each->numbered = statement_number(context, &self->pool, next.text);
        each->sources = ARENA_NEW(&self->pool, ptrdiff_t, each->numbered.count);
        for (size_t i = 0; i < each->numbered.count; i++)
            each->sources[i] = record_script_find(&self->script, each->numbered.names[i]);
    }
}

static bool prepare_statement(session *server, const record_statement *each)
{
    postgres_connection *const link = &server->link;
    PGresult *const result =
        link->pq.PQsendPrepare(link->handle, each->name, each->numbered.sql, 0, NULL) ||
                postgres_fail(link, NULL, &server->err)
            ? postgres_collect(link, &server->err)
            : NULL;
    postgres_clear(link, result);
    if (!result && server->err.class == ERROR_FATAL)
        error_hint(&server->err, "correct the SQL, give a :name its type as in :name::int, or "
                                 "create the tables in an earlier sql step");
    return result || session_fail(server);
}

/* A rollback leaves prepared statements, so each preparation has names of its own. */
bool load_prepare_script(session *server, postgres_load *self)
{
    if (!self->statements)
        take_apart(server->caller, self);
    for (size_t i = 0; i < self->statement_count; i++) {
        self->statements[i].name =
            arena_format(&self->pool, "batchrun_%s_%u", self->tag, self->preparations++);
        if (!prepare_statement(server, &self->statements[i]))
            return false;
    }
    return true;
}

/* A parameter cannot hold a NUL, so the server is asked to say as much. */
static bool send_row(session *server, const postgres_load *self, const char *const *values,
                     bool sound)
{
    for (size_t i = 0; i < self->statement_count; i++) {
        const record_statement *const each = &self->statements[i];
        for (size_t j = 0; j < each->numbered.count; j++)
            if (each->sources[j] >= 0)
                each->numbered.values[j].data = values[each->sources[j]];
        if (!(sound ? postgres_send(&server->link, NULL, each->name,
                                    statement_values(&each->numbered), &server->err)
                    : postgres_send(&server->link, "SELECT convert_from('\\x00', 'UTF8')", NULL,
                                    POSTGRES_NO_VALUES, &server->err)))
            return false;
    }
    return true;
}

static bool send_rows(session *server, const postgres_load *self, const row_span *part)
{
    const size_t width = self->script.fields.count;
    const char **const values = (const char **)memory_zeroed(width + 1, sizeof *values);
    buffer room = {0};
    bool sent = true;
    for (size_t row = part->first; sent && row < part->first + part->count; row++)
        sent = send_row(server, self, values,
                        encoded_rows_decode(part->rows, row, &room, values, width));
    buffer_free(&room);
    free((void *)values);
    return sent;
}

/* Counts the statements that passed. After one that fails, the server passes over the others. */
static bool await_replies(postgres_connection *link, size_t *passed, error *err)
{
    bool failed = false;
    for (PGresult *result; link->handle && postgres_receive(link, &result, err);) {
        const ExecStatusType status = result ? link->pq.PQresultStatus(result) : PGRES_EMPTY_QUERY;
        *passed += status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
        if (status == PGRES_FATAL_ERROR)
            failed = !postgres_fail(link, result, err);
        postgres_clear(link, result);
        if (status == PGRES_PIPELINE_SYNC)
            return link->pq.PQexitPipelineMode(link->handle) ? !failed
                                                             : postgres_fail(link, NULL, err);
    }
    return false;
}

static bool run_pipeline(session *server, const postgres_load *self, const row_span *part,
                         size_t *passed)
{
    postgres_connection *const link = &server->link;
    if ((link->pq.PQenterPipelineMode(link->handle) || postgres_fail(link, NULL, &server->err)) &&
        send_rows(server, self, part) &&
        (link->pq.PQpipelineSync(link->handle) || postgres_fail(link, NULL, &server->err)))
        return await_replies(link, passed, &server->err);
    postgres_close(link);
    return false;
}

bool load_script_span(session *server, const postgres_load *self, row_span *span)
{
    size_t passed = 0;
    bool ran = postgres_script(&server->link, "SAVEPOINT span", &server->err);
    for (size_t done = 0; ran && done < span->count; done += PIPELINE_ROWS) {
        const row_span part = {span->rows, span->first + done,
                               size_min(PIPELINE_ROWS, span->count - done), 0};
        ran = run_pipeline(server, self, &part, &passed);
    }
    span->culprit = passed / self->statement_count + 1;
    return ran && postgres_script(&server->link, "RELEASE span", &server->err);
}
