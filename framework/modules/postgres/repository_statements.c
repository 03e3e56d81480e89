/* Runs a session's statements. Each is translated and prepared once for each connection. */
#include "modules/postgres/repository_dialect.h"
#include "modules/postgres/repository_session.h"

#include <endian.h>
#include <stdlib.h>

enum { TYPE_BYTEA = 17, TYPE_INT8 = 20, TYPE_TEXT = 25 };

typedef struct {
    table_row base;
    const postgres_connection *link;
    const PGresult *rows;
    size_t number;
    arena *pool; /* for one row */
} result_row;

static const char *cell(const table_row *base, int column)
{
    const result_row *const row = (const result_row *)base;
    return postgres_text(row->link, row->rows, row->number, (size_t)column);
}

static int64_t read_integer(const table_row *row, int column)
{
    const char *const text = cell(row, column) ?: "0";
    return *text == 't' ? 1 : strtoll(text, NULL, 10);
}

static const char *read_text(const table_row *row, int column)
{
    const char *const stored = cell(row, column);
    if (!stored)
        return NULL;
    buffer decoded = {0};
    dialect_decode_text(&decoded, stored);
    const char *const text = arena_text(((const result_row *)row)->pool, decoded.data);
    buffer_free(&decoded);
    return text;
}

static batchrun_slice read_blob(const table_row *base, int column)
{
    const result_row *const row = (const result_row *)base;
    return postgres_bytes(row->link, row->rows, row->number, (size_t)column, row->pool);
}

static postgres_value encode(arena *pool, const sql_value *value)
{
    if (value->type == SQLITE_INTEGER) {
        const uint64_t bytes = htobe64((uint64_t)value->integer);
        return (postgres_value){arena_copy(pool, &bytes, sizeof bytes), sizeof bytes, true,
                                TYPE_INT8};
    }
    if (value->type == SQLITE_BLOB)
        return (postgres_value){value->bytes.data, value->bytes.size, true, TYPE_BYTEA};
    buffer text = {0};
    if (value->bytes.data)
        dialect_encode_text(&text, value->bytes);
    const postgres_value encoded = {text.data ? arena_text(pool, text.data) : NULL,
                                    .type = TYPE_TEXT};
    buffer_free(&text);
    return encoded;
}

static bool prepare(state_session *self, const char *name, const char *sql, postgres_values values,
                    arena *pool, error *err)
{
    postgres_connection *const link = &self->link;
    Oid *const types = ARENA_NEW(pool, Oid, values.count);
    for (size_t i = 0; i < values.count; i++)
        types[i] = values.items[i].type;
    buffer text = {0};
    dialect_translate(&text, sql);
    const bool sent =
        link->pq.PQsendPrepare(link->handle, name, text.data, (int)values.count, types) ||
        postgres_fail(link, NULL, err);
    buffer_free(&text);
    PGresult *const result = sent ? postgres_collect(link, err) : NULL;
    if (!result)
        return false;
    postgres_clear(link, result);
    buffer_add(&self->prepared, sql, strlen(sql) + 1);
    return true;
}

/* A statement is named for where its text lies among the prepared ones. */
static PGresult *execute(state_session *self, const char *sql, sql_values given, arena *pool,
                         error *err)
{
    postgres_value *const items = ARENA_NEW(pool, postgres_value, given.count);
    for (size_t i = 0; i < given.count; i++)
        items[i] = encode(pool, &given.items[i]);
    const postgres_values values = {items, given.count};
    size_t at = 0;
    while (at < self->prepared.size && strcmp(self->prepared.data + at, sql) != 0)
        at += strlen(self->prepared.data + at) + 1;
    const char *const name = arena_format(pool, "s%zu", at);
    const bool sent = (at < self->prepared.size || prepare(self, name, sql, values, pool, err)) &&
                      postgres_send(&self->link, NULL, name, values, err);
    return sent ? postgres_collect(&self->link, err) : NULL;
}

bool state_session_query(backend *base, const char *sql, sql_values values, row_visitor *visit,
                         void *context, error *err)
{
    state_session *const self = state_session_of(base);
    arena pool = {0};
    PGresult *const rows =
        state_session_connect(self, err) ? execute(self, sql, values, &pool, err) : NULL;
    arena_free(&pool);
    if (!rows)
        return false;
    result_row row = {{read_integer, read_text, read_blob}, &self->link, rows, 0, &pool};
    const size_t count = postgres_row_count(&self->link, rows);
    for (bool more = visit != NULL; more && row.number < count; row.number++) {
        more = visit(context, &row.base);
        arena_free(&pool);
    }
    postgres_clear(&self->link, rows);
    return true;
}
