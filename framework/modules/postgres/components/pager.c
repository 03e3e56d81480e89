/* Each page asks for the keys beyond the last one read, so rows that are changed or deleted behind
 * it do not shift those ahead. That would lose the rest of a run of equal keys, so a page never
 * ends inside one. */
#include "modules/postgres/components/pager.h"

#include "base/memory.h"
#include "components/database/keyed_source.h"
#include "modules/postgres/components/values.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FIRST_PAGE_ROWS = 256 };

static bool refuse(const session *server, const char *hint, const char *what, const char *name)
{
    return server->caller->host->fail(server->caller, BATCHRUN_FATAL, hint, "%s: %s \"%s\"",
                                      server->link.name, what, name);
}

static size_t find_name(batchrun_list names, size_t limit, const char *name)
{
    size_t i = 0;
    while (i < limit && strcmp(names.items[i], name) != 0)
        i++;
    return i;
}

static bool locate_key(const session *server, key_pager *self, arena *pool)
{
    const batchrun_list names = self->names;
    for (size_t i = 0; i < names.count; i++)
        if (find_name(names, i, names.items[i]) < i)
            return refuse(server, "rename one with AS", "two columns are named", names.items[i]);
    self->key_columns = ARENA_NEW(pool, size_t, self->key.count);
    self->order = statement_names(pool, "", self->key);
    for (size_t i = 0; i < self->key.count; i++) {
        self->key_columns[i] =
            find_name(names, names.count, statement_stored_name(pool, self->key.items[i]));
        if (self->key_columns[i] == names.count)
            return refuse(server, "`key` must name columns of the table or query",
                          "there is no column", self->key.items[i]);
    }
    return true;
}

bool key_pager_describe(session *server, key_pager *self, arena *pool)
{
    const libpq_table *const pq = &server->link.pq;
    PGresult *const empty = session_query(
        server, arena_format(&server->pool, "SELECT * FROM %s LIMIT 0", self->source.sql),
        statement_values(&self->source));
    if (!empty)
        return false;
    const size_t count = (size_t)pq->PQnfields(empty);
    const char **const names = ARENA_NEW(pool, const char *, count);
    self->names = (batchrun_list){names, count};
    self->types = ARENA_NEW(pool, Oid, count);
    self->fitting = FIRST_PAGE_ROWS;
    for (size_t i = 0; i < count; i++) {
        names[i] = arena_text(pool, pq->PQfname(empty, (int)i));
        self->types[i] = pq->PQftype(empty, (int)i);
    }
    postgres_clear(&server->link, empty);
    return locate_key(server, self, pool);
}

void key_pager_spell_key(const key_pager *self, const text_page *rows, size_t row, buffer *out)
{
    for (size_t i = 0; i < self->key.count; i++) {
        const text_cell cell = key_pager_row(self, rows, row)[self->key_columns[i]];
        const char *const text = cell.size < 0 ? "NULL" : rows->bytes.data + cell.offset;
        const size_t quotes =
            cell.size >= 0 && !values_are_integers(self->types[self->key_columns[i]]);
        buffer_add(out, ", ", i ? 2 : 0);
        buffer_add(out, "'", quotes);
        for (const char *at = text; *at; at++)
            buffer_add(out, (const char[]){*at, '\''}, *at == '\'' ? 2 : 1);
        buffer_add(out, "'", quotes);
    }
}

static void keep_last_key(const key_pager *self, const text_page *rows, buffer *key)
{
    key->size = 0;
    key_pager_spell_key(self, rows, rows->rows - 1, key);
    buffer_add(key, "", 1);
}

typedef struct {
    const key_pager *pager;
    text_page *rows;
    bool overfull, reshaped;
} page_filler;

static size_t page_size(const text_page *rows)
{
    return rows->cells.size + rows->bytes.size;
}

/* Rows beyond the limit are dropped, so that memory stays bounded whatever the server sends. */
static void add_row(const postgres_connection *link, const PGresult *row, void *argument)
{
    page_filler *const filler = argument;
    text_page *const rows = filler->rows;
    const size_t width = filler->pager->names.count;
    filler->overfull = filler->overfull || page_size(rows) > SOURCE_MOST_PAGE_BYTES;
    filler->reshaped = filler->reshaped || (size_t)link->pq.PQnfields(row) != width;
    if (filler->overfull || filler->reshaped)
        return;
    for (int i = 0; i < (int)width; i++) {
        const int size = link->pq.PQgetlength(row, 0, i);
        const text_cell cell = {(uint32_t)rows->bytes.size,
                                !size && link->pq.PQgetisnull(row, 0, i) ? -1 : size};
        filler->reshaped |= link->pq.PQftype(row, i) != filler->pager->types[i];
        buffer_add(&rows->cells, &cell, sizeof cell);
        buffer_add(&rows->bytes, link->pq.PQgetvalue(row, 0, i), (size_t)size + 1);
    }
    rows->rows++;
}

/* Ends in a WHERE clause. */
static const char *select_range(session *server, const key_pager *self, const char *columns)
{
    arena *const pool = &server->pool;
    const char *sql = arena_format(pool, "SELECT %s FROM %s WHERE true", columns, self->source.sql);
    if (self->after.size)
        sql = arena_format(pool, "%s AND (%s) > (%s)", sql, self->order, self->after.data);
    if (self->last.size)
        sql = arena_format(pool, "%s AND (%s) <= (%s)", sql, self->order, self->last.data);
    return sql;
}

static bool read_rows(session *server, page_filler *filler, const char *ending)
{
    const key_pager *const self = filler->pager;
    const char *const sql =
        arena_format(&server->pool, "%s %s", select_range(server, self, "*"), ending);
    filler->rows->rows = filler->rows->cells.size = filler->rows->bytes.size = 0;
    filler->overfull = false;
    return (session_stream(server, sql, statement_values(&self->source), add_row, filler) ||
            session_fail(server)) &&
           (!filler->reshaped || source_refuse_new_columns(server->caller, server->link.name));
}

/* Leaves `key` as it is if there is no such row. */
static bool read_key(session *server, const key_pager *self, const char *ending, buffer *key)
{
    text_page found = {0};
    const bool read = read_rows(server, &(page_filler){.pager = self, .rows = &found},
                                arena_format(&server->pool, "%s LIMIT 1", ending));
    if (read && found.rows)
        keep_last_key(self, &found, key);
    text_page_free(&found);
    return read;
}

static bool refuse_null_key(session *server, const key_pager *self, const char *column)
{
    const char *found = NULL;
    return session_text(server, &found,
                        arena_format(&server->pool, "SELECT 1 FROM %s WHERE %s IS NULL LIMIT 1",
                                     self->source.sql, statement_name(&server->pool, column)),
                        statement_values(&self->source)) &&
           (!found ||
            refuse(server, "choose a key that every row has, or leave such rows out in the query",
                   "some rows have NULL for the key", column));
}

/* With nothing beyond the mark. Only the server can tell whether two keys are equal. */
static bool check_mark(session *server, key_pager *self, const char *descending)
{
    key_pager whole = *self;
    whole.after = (buffer){0};
    const char *at_mark = NULL;
    return session_text(server, &at_mark,
                        arena_format(&server->pool, "%s AND (%s) >= (%s) LIMIT 1",
                                     select_range(server, &whole, "1"), self->order,
                                     self->after.data),
                        statement_values(&self->source)) &&
           (at_mark || read_key(server, &whole, descending, &self->last)) &&
           (!self->last.size || source_drop_mark(server->caller, &self->after, &self->last));
}

bool key_pager_fix_bound(session *server, key_pager *self)
{
    const char *order = "ORDER BY";
    for (size_t i = 0; i < self->key.count; i++) {
        if (!refuse_null_key(server, self, self->key.items[i]))
            return false;
        order = arena_format(&server->pool, "%s%s %s DESC", order, i ? "," : "",
                             statement_name(&server->pool, self->key.items[i]));
    }
    return read_key(server, self, order, &self->last) &&
           (self->last.size || !self->after.size || check_mark(server, self, order));
}

static bool refuse_ties(session *server, const key_pager *self, const text_page *rows)
{
    buffer key = {0};
    keep_last_key(self, rows, &key);
    source_refuse_ties(server->caller, server->link.name, key.data);
    buffer_free(&key);
    return false;
}

bool key_pager_next(session *server, key_pager *self, size_t limit, text_page *rows, bool *ended)
{
    page_filler filler = {.pager = self, .rows = rows};
    size_t wanted = limit ? size_min(limit, self->fitting) : self->fitting;
    rows->rows = 0;
    for (; self->last.size; wanted = size_max(1, size_min(wanted, rows->rows) / 8)) {
        if (!read_rows(server, &filler,
                       arena_format(&server->pool, "ORDER BY %s FETCH FIRST %zu ROWS WITH TIES",
                                    self->order, wanted)))
            return false;
        if (!filler.overfull)
            break;
        if (wanted == 1)
            return refuse_ties(server, self, rows);
    }
    *ended = rows->rows < wanted;
    if (rows->rows) {
        keep_last_key(self, rows, &self->after);
        self->fitting = size_max(1, SOURCE_PAGE_BYTES * rows->rows / page_size(rows));
    }
    return true;
}

bool key_pager_find_part(session *server, const key_pager *self, size_t parts, int64_t *size,
                         buffer *end)
{
    end->size = 0;
    buffer_add(end, self->last.data, self->last.size);
    if (!self->last.size || parts == 1)
        return true;
    const char *count = NULL;
    if (!*size && !session_text(server, &count, select_range(server, self, "count(*)"),
                                statement_values(&self->source)))
        return false;
    if (count)
        *size = (int64_t)size_max(1, (strtoul(count, NULL, 10) + parts - 1) / parts);
    return read_key(
        server, self,
        arena_format(&server->pool, "ORDER BY %s OFFSET %" PRId64, self->order, *size - 1), end);
}
