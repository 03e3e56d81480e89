/* Finds the rows of a chunk that the server refuses.
 *
 * A span of rows is stored whole or not at all, and the first is the whole chunk. When one fails,
 * the rows before the one that the server seems to blame are sent again, and then that one alone;
 * if it blames none, the span is halved. Only a row that fails alone is rejected, so a wrong guess
 * costs time and nothing else. Spans then follow the distance between bad rows, so that the rest of
 * the chunk is not sent again for each. */
#include "base/memory.h"
#include "modules/postgres/components/writer.h"

#include <stdlib.h>

#define PIECE_BYTES (256 * KIB)

/* The last line of the context is that of COPY. In any language, the line's number is the first
 * that follows a blank. */
static size_t blamed_line(const postgres_connection *link, const PGresult *failure)
{
    const char *const context = link->pq.PQresultErrorField(failure, PG_DIAG_CONTEXT) ?: "";
    const char *const line = strstr(context, "\nCOPY ");
    for (const char *at = line ?: strncmp(context, "COPY ", 5) ? "" : context; *at; at++)
        if (at[0] == ' ' && at[1] >= '1' && at[1] <= '9')
            return strtoul(at, NULL, 10);
    return 0;
}

/* The server may refuse a row before all are sent. It then drops the rest. */
static bool send_text(postgres_connection *link, batchrun_slice text, error *err)
{
    for (size_t at = 0; at < text.size; at += PIECE_BYTES) {
        if (link->pq.PQputCopyData(link->handle, text.data + at,
                                   (int)size_min(PIECE_BYTES, text.size - at)) != 1)
            return postgres_fail(link, NULL, err);
        if (!postgres_flush(link, err))
            return false;
    }
    return link->pq.PQputCopyEnd(link->handle, NULL) == 1 || postgres_fail(link, NULL, err);
}

static bool await_copy(postgres_connection *link, row_span *span, error *err)
{
    bool copied = true;
    for (PGresult *result; link->handle && postgres_receive(link, &result, err) && result;) {
        if (link->pq.PQresultStatus(result) != PGRES_COMMAND_OK) {
            span->culprit = blamed_line(link, result);
            copied = postgres_fail(link, result, err);
        }
        postgres_clear(link, result);
    }
    return copied && link->handle;
}

/* As load_script_span, but by COPY. */
static bool copy_span(session *server, const postgres_load *self, row_span *span)
{
    postgres_connection *const link = &server->link;
    arena pool = {0};
    const bool begun =
        postgres_script(link,
                        arena_format(&pool, "SAVEPOINT span; COPY %s (%s) FROM STDIN; RELEASE span",
                                     self->target, statement_names(&pool, "", self->columns)),
                        &server->err);
    arena_free(&pool);
    if (begun &&
        !send_text(link, encoded_rows_text(span->rows, span->first, span->count), &server->err))
        postgres_close(link);
    return begun && await_copy(link, span, &server->err);
}

/* Wrong data, a broken constraint, a view's check, a value too large to index, or a trigger's
 * RAISE. */
static bool row_is_at_fault(const postgres_connection *link)
{
    static const char *const states[] = {"22", "23", "44", "54000", "P0001"};
    for (size_t i = 0; link->handle && i < COUNT_OF(states); i++)
        if (strncmp(link->sqlstate, states[i], strlen(states[i])) == 0)
            return true;
    return false;
}

static bool fail_chunk(session *server)
{
    if (strcmp(server->link.sqlstate, "42P10") == 0)
        error_hint(&server->err,
                   "an upsert needs a primary key or unique index on exactly its key");
    return session_fail(server);
}

static void reject(session *server, const row_span *span)
{
    const char *const reason = server->err.message + strlen(server->link.name) + strlen(": ");
    server->caller->host->reject(server->caller, encoded_rows_origin(span->rows, span->first), NULL,
                                 "%s", reason);
}

typedef struct {
    size_t at;     /* the first row that is neither stored nor rejected */
    size_t stride; /* the most rows to try at once */
    size_t after_suspect, after_last_bad;
} search;

static size_t next_count(const search *self, size_t total)
{
    const size_t end =
        self->after_suspect > self->at ? size_max(self->after_suspect - 1, self->at + 1) : total;
    return size_min(self->stride, end - self->at);
}

static void narrow_down(session *server, search *self, const row_span *failed)
{
    if (failed->count == 1) {
        reject(server, failed);
        self->at++;
        self->stride = 2 * (self->at - self->after_last_bad) - 1;
        self->after_last_bad = self->at;
    } else if (failed->culprit && failed->culprit <= failed->count) {
        self->after_suspect = self->at + failed->culprit;
    } else {
        self->stride = failed->count / 2;
    }
}

bool load_rows(session *server, const postgres_load *self, const encoded_rows *rows)
{
    for (search state = {.stride = rows->count}; state.at < rows->count;) {
        row_span span = {rows, state.at, next_count(&state, rows->count), 0};
        if ((self->load.sql ? load_script_span : copy_span)(server, self, &span)) {
            state.at += span.count;
            state.stride = size_max(state.stride, 2 * span.count);
            continue;
        }
        if (!row_is_at_fault(&server->link))
            return fail_chunk(server);
        narrow_down(server, &state, &span);
        if (!postgres_script(&server->link, "ROLLBACK TO span; RELEASE span", &server->err))
            return session_fail(server);
    }
    return true;
}
