/* Each page asks for the keys beyond the last one read, so rows that are changed or deleted behind
 * it do not shift those ahead. That would lose the rest of a run of equal keys, so a page never
 * ends inside one. */
#include "components/sqlite/pager.h"

#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "components/database/keyed_source.h"
#include "components/expression/sql_parameters.h"
#include "components/expression/sql_values.h"
#include "components/sqlite/sql_text.h"

#define KEY_HINT "`key` must name columns of the table or query; rowid exists only for most tables"

static void add_comparison(sqlite3_str *sql, const pager *self, const char *relation,
                           const char *parameter)
{
    sqlite3_str_appendall(sql, " AND (");
    sql_text_add_names(sql, self->key);
    sqlite3_str_appendf(sql, ") %s (", relation);
    for (size_t i = 0; i < self->key.count; i++)
        sqlite3_str_appendf(sql, "%s%s%d", i ? ", " : "", parameter, (int)i);
    sqlite3_str_appendall(sql, ")");
}

/* Ends in a WHERE clause. */
static sqlite3_str *start_query(const pager *self, const char *more_columns)
{
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "SELECT ");
    sql_text_add_names(sql, self->key);
    sqlite3_str_appendf(sql, "%s FROM %s WHERE 1", more_columns, self->source);
    return sql;
}

static void add_order(sqlite3_str *sql, const pager *self, const char *direction, size_t limit)
{
    for (size_t i = 0; i < self->key.count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\" %s", i ? ", " : " ORDER BY ", self->key.items[i],
                            direction);
    sqlite3_str_appendf(sql, " LIMIT %lld", (long long)limit);
}

static bool bind_job_parameters(batchrun_context *context, sqlite3_stmt *query)
{
    for (int number = 1; number <= sqlite3_bind_parameter_count(query); number++) {
        const char *const spelling = sqlite3_bind_parameter_name(query, number);
        if (spelling && *spelling == '@')
            continue;
        batchrun_value value = {0};
        if (!sql_parameters_get(context, spelling, &value))
            return false;
        sql_values_bind(query, number, &value);
    }
    return true;
}

/* Frees `sql`. */
static sqlite3_stmt *prepare(connection *link, sqlite3_str *sql)
{
    sqlite3_stmt *const query = connection_prepare(link, KEY_HINT, "%z", checked_str_finish(sql));
    if (!query || bind_job_parameters(link->caller, query))
        return query;
    sqlite3_finalize(query);
    return NULL;
}

static sqlite3_str *start_range(const pager *self, const char *more_columns)
{
    sqlite3_str *const sql = start_query(self, more_columns);
    if (self->after.size)
        add_comparison(sql, self, ">", "@after");
    if (self->last.size)
        add_comparison(sql, self, "<=", "@last");
    return sql;
}

static sqlite3_stmt *prepare_bounded(connection *link, const pager *self, sqlite3_str *sql)
{
    sqlite3_stmt *const query = prepare(link, sql);
    if (query && self->after.size)
        page_bind_key(query, "@after", self->after.data);
    if (query && self->last.size)
        page_bind_key(query, "@last", self->last.data);
    return query;
}

static sqlite3_stmt *prepare_range(connection *link, const pager *self, const char *more_columns,
                                   const char *direction, size_t limit)
{
    sqlite3_str *const sql = start_range(self, more_columns);
    add_order(sql, self, direction, limit);
    return prepare_bounded(link, self, sql);
}

bool pager_describe(connection *link, pager *self, arena *pool, batchrun_list *names)
{
    sqlite3_stmt *const fields = connection_prepare(link, NULL, "SELECT * FROM %s", self->source);
    if (!fields)
        return false;
    const size_t count = (size_t)sqlite3_column_count(fields);
    const char **const items = ARENA_NEW(pool, const char *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = arena_text(pool, checked_column_name(fields, (int)i));
    sqlite3_finalize(fields);
    *names = (batchrun_list){items, count};
    self->width = self->key.count + count;
    const size_t most = (size_t)sqlite3_limit(link->db.handle, SQLITE_LIMIT_COLUMN, -1);
    return self->width <= most ||
           link->caller->host->fail(
               link->caller, BATCHRUN_FATAL, "give a `query` that selects fewer columns",
               "%zu columns and their key are more than the %zu that SQLite can select at once",
               count, most);
}

static bool fail_on_null_key(connection *link, const char *column)
{
    return link->caller->host->fail(
        link->caller, BATCHRUN_FATAL,
        sqlite3_stricmp(column, "rowid")
            ? "choose a key that every row has, or leave such rows out in the query"
            : KEY_HINT,
        "%s: the key \"%s\" is NULL in some rows", link->db.path, column);
}

static bool refuse_null_key(connection *link, const pager *self, const char *column)
{
    sqlite3_str *const sql = start_query(self, "");
    sqlite3_str_appendf(sql, " AND \"%w\" IS NULL LIMIT 1", column);
    sqlite3_stmt *const query = prepare(link, sql);
    if (!query)
        return false;
    const int code = sqlite3_step(query);
    return connection_finish(link, query, code) &&
           (code == SQLITE_DONE || fail_on_null_key(link, column));
}

static void keep_last_key(const pager *self, const page *rows, buffer *key)
{
    key->size = 0;
    page_spell_key(rows, self->level, rows->rows - 1, self->key.count, key);
    buffer_add(key, "", 1);
}

/* Accepts NULL, and ends the query. Leaves `key` alone if there is no row. Some builds of SQLite
 * give a view or a subquery a rowid that is NULL, and that IS NULL does not find. */
static bool keep_first_key(connection *link, const pager *self, sqlite3_stmt *query, buffer *key)
{
    if (!query)
        return false;
    const int code = sqlite3_step(query);
    bool whole = true;
    for (size_t i = 0; code == SQLITE_ROW && whole && i < self->key.count; i++)
        whole = sqlite3_column_type(query, (int)i) != SQLITE_NULL ||
                fail_on_null_key(link, self->key.items[i]);
    if (code == SQLITE_ROW) {
        page first = {0};
        page_add_row(&first, query);
        keep_last_key(self, &first, key);
        page_free(&first);
    }
    return connection_finish(link, query, code) && whole;
}

static bool find_greatest(connection *link, pager *self)
{
    return keep_first_key(link, self, prepare_range(link, self, "", "DESC", 1), &self->last);
}

/* With nothing beyond the mark. Only the database can tell whether two keys are equal. */
static bool check_mark(connection *link, pager *self)
{
    pager whole = *self;
    whole.after = (buffer){0};
    sqlite3_str *const sql = start_query(self, "");
    add_comparison(sql, self, ">=", "@after");
    sqlite3_str_appendall(sql, " LIMIT 1");
    buffer at_mark = {0};
    const bool ok = keep_first_key(link, self, prepare_bounded(link, self, sql), &at_mark) &&
                    (at_mark.size || find_greatest(link, &whole));
    buffer_free(&at_mark);
    self->last = whole.last;
    return ok && (!self->last.size || source_drop_mark(link->caller, &self->after, &self->last));
}

bool pager_fix_bound(connection *link, pager *self)
{
    for (size_t i = 0; i < self->key.count; i++)
        if (!refuse_null_key(link, self, self->key.items[i]))
            return false;
    return find_greatest(link, self) &&
           (self->last.size || !self->after.size || check_mark(link, self));
}

bool pager_count(connection *link, const pager *self, uint64_t *rows)
{
    sqlite3_stmt *const query = prepare_bounded(link, self, start_range(self, ", count(*)"));
    if (!query)
        return false;
    const int code = sqlite3_step(query);
    *rows = code == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(query, (int)self->key.count) : 0;
    return connection_finish(link, query, code);
}

bool pager_skip(connection *link, pager *self, uint64_t rows)
{
    if (!rows || !self->last.size)
        return true;
    sqlite3_str *const sql = start_range(self, "");
    add_order(sql, self, "ASC", 1);
    sqlite3_str_appendf(sql, " OFFSET %llu", (unsigned long long)rows - 1);
    sqlite3_stmt *const query = prepare_bounded(link, self, sql);
    self->after.size = 0;
    buffer_add(&self->after, self->last.data, self->last.size);
    return keep_first_key(link, self, query, &self->after);
}

static bool refuse_ties(connection *link, const pager *self, const page *rows)
{
    buffer key = {0};
    keep_last_key(self, rows, &key);
    source_refuse_ties(link->caller, link->db.path, key.data);
    buffer_free(&key);
    return false;
}

/* Sets `*more` if it saw a row that belongs to the next page. */
static bool read_rows(connection *link, const pager *self, sqlite3_stmt *query, size_t wanted,
                      page *rows, bool *more)
{
    int code = SQLITE_OK;
    page_clear(rows);
    while ((code = sqlite3_step(query)) == SQLITE_ROW) {
        const bool full = rows->rows >= wanted || page_size(rows) >= SOURCE_PAGE_BYTES;
        const bool overfull = page_size(rows) > SOURCE_MOST_PAGE_BYTES;
        page_add_row(rows, query);
        if (rows->width != self->width)
            return source_refuse_new_columns(link->caller, link->db.path);
        if (full && !page_keys_may_tie(rows, rows->rows - 2, rows->rows - 1, self->key.count)) {
            rows->rows--;
            *more = true;
            return true;
        }
        if (overfull)
            return refuse_ties(link, self, rows);
    }
    return code == SQLITE_DONE || connection_fail(link, NULL);
}

/* The LIMIT spares a key without an index the sorting of all the rest. It grows if it cuts a run
 * of equal keys short. */
bool pager_next(connection *link, pager *self, size_t limit, page *rows, bool *ended)
{
    const size_t fitting = size_max(1, SOURCE_PAGE_BYTES / (self->width * sizeof(page_cell)));
    const size_t wanted = limit ? size_min(limit, fitting) : fitting;
    bool more = false;
    page_clear(rows);
    for (size_t asked = 2 * wanted; self->last.size && !more; asked *= 4) {
        sqlite3_stmt *const query = prepare_range(link, self, ", *", "ASC", asked);
        const bool read = query && read_rows(link, self, query, wanted, rows, &more);
        sqlite3_finalize(query);
        if (!read)
            return false;
        if (rows->rows < asked)
            break;
    }
    if (rows->rows)
        keep_last_key(self, rows, &self->after);
    *ended = !more;
    return true;
}
