/* Reads the rows of a PostgreSQL table or query. fetch only copies a page; parse makes the records.
 */
#include "components/database/keyed_source.h"
#include "components/records/fields.h"
#include "components/records/value.h"
#include "modules/postgres/components/components.h"
#include "modules/postgres/components/pager.h"
#include "modules/postgres/components/values.h"

typedef struct {
    server_options server;
    source_options source;
    key_pager pages;
    const char *key_label; /* starts each origin */
    const char *scope;     /* of the mark */
    int64_t part_size;     /* while it is being divided */
    arena pool;
} postgres_source;

static const batchrun_option options[] = {
    SERVER_OPTIONS(offsetof(postgres_source, server)),
    SOURCE_OPTIONS(offsetof(postgres_source, source), "a table's primary key"),
    {0},
};

/* It has a session of its own, so as not to see the rows that its step has yet to commit. */
static bool check(batchrun_context *context)
{
    postgres_source *const self = context->state;
    return source_check(context, DIALECT_POSTGRES, statement_next, &self->source) &&
           session_check(context, &self->server, false);
}

static bool find_primary_key(session *server, postgres_source *self)
{
    PGresult *const rows =
        session_query(server,
                      "SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid "
                      "AND attnum = ANY (conkey) WHERE conrelid = $1::regclass AND contype = 'p' "
                      "ORDER BY array_position(conkey, attnum)",
                      POSTGRES_VALUES(POSTGRES_TEXT(self->pages.source.sql)));
    if (!rows)
        return false;
    const size_t count = postgres_row_count(&server->link, rows);
    const char **const names = ARENA_NEW(&self->pool, const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = arena_text(&self->pool, postgres_text(&server->link, rows, i, 0));
    postgres_clear(&server->link, rows);
    self->pages.key = (batchrun_list){names, count};
    return count || server->caller->host->fail(
                        server->caller, BATCHRUN_FATAL,
                        "name the columns to order its rows by, as in key: id",
                        "%s: %s has no primary key", server->link.name, self->pages.source.sql);
}

static bool describe_source(session *server, postgres_source *self)
{
    key_pager *const pages = &self->pages;
    const char *cursor = self->source.query;
    sql_statement select;
    if (cursor && statement_next(&cursor, &select)) {
        pages->source = statement_number(server->caller, &self->pool, select.text);
        pages->source.sql = arena_format(&self->pool, "(%s) AS source", pages->source.sql);
    } else {
        pages->source.sql = statement_table(&self->pool, self->source.table).whole;
    }
    pages->key = self->source.key;
    if (!pages->key.count && !find_primary_key(server, self))
        return false;
    self->key_label = source_key_label(&self->pool, pages->key);
    self->scope = source_scope(
        server->caller, &self->pool, DIALECT_POSTGRES, &self->source,
        (const char *const[]){server->link.name, pages->source.sql, self->key_label, NULL});
    return key_pager_describe(server, pages, &self->pool);
}

static bool find_range(session *server, postgres_source *self, batchrun_slice saved)
{
    return session_connect(server) && describe_source(server, self) &&
           source_open_range(server->caller, &self->source, self->scope, saved, &self->pages.after,
                             &self->pages.last) &&
           (saved.size || key_pager_fix_bound(server, &self->pages));
}

static bool open_source(batchrun_context *context, batchrun_slice saved)
{
    postgres_source *const self = context->state;
    session_retain(&self->server);
    session *const server = session_enter(context, &self->server);
    for (batchrun_tries tries = {0}; !find_range(server, self, saved);)
        if (!context->host->try_again(context, &tries, 0))
            return session_leave(server, false);
    return session_leave(server, true);
}

static bool fetch(batchrun_context *context, size_t limit, bool *ended)
{
    postgres_source *const self = context->state;
    session *const server = session_enter(context, &self->server);
    for (batchrun_tries tries = {0};
         !session_connect(server) ||
         !key_pager_next(server, &self->pages, limit, context->worker, ended);)
        if (!context->host->try_again(context, &tries, 0))
            return session_leave(server, false);
    return session_leave(server, true);
}

static bool save(batchrun_context *context)
{
    const postgres_source *const self = context->state;
    source_save_range(context, &self->pages.after, &self->pages.last);
    return true;
}

static bool divide(batchrun_context *context, size_t number, size_t count)
{
    postgres_source *const self = context->state;
    key_pager *const pages = &self->pages;
    session *const server = session_enter(context, &self->server);
    buffer end = {0};
    const bool found = session_connect(server) &&
                       key_pager_find_part(server, pages, count - number, &self->part_size, &end);
    if (found)
        source_save_range(context, &pages->after, &end);
    if (found && end.size) {
        pages->after.size = 0;
        buffer_add(&pages->after, end.data, end.size);
    }
    buffer_free(&end);
    return session_leave(server, found);
}

static void spell_key(batchrun_context *context, size_t row, buffer *out)
{
    const postgres_source *const self = context->state;
    key_pager_spell_key(&self->pages, context->worker, row, out);
}

static void fill_batch(batchrun_context *context, batchrun_batch *batch, size_t first)
{
    const postgres_source *const self = context->state;
    const text_page *const rows = context->worker;
    batch->origins = source_origins(context, self->key_label, spell_key, first, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        const text_cell *const cells = key_pager_row(&self->pages, rows, first + i);
        for (size_t column = 0; column < batch->field_count; column++) {
            const batchrun_field *const field = &batch->fields[column];
            const batchrun_slice text = {rows->bytes.data + cells[column].offset,
                                         (size_t)cells[column].size};
            if (cells[column].size < 0)
                field->values[i] = (batchrun_value){0};
            else if (!values_convert(context, self->pages.types[column], text, &field->values[i]))
                fields_reject(context, batch, i, "convert it in the query, as with ::text",
                              "column \"%s\" holds %s", field->name, value_quote(text).text);
        }
    }
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    (void)chunk;
    const postgres_source *const self = context->state;
    const text_page *const rows = context->worker;
    return source_emit(context, self->pages.names, rows->rows, fill_batch);
}

static bool finish(batchrun_context *context)
{
    const postgres_source *const self = context->state;
    source_leave_mark(context, &self->source, self->scope, &self->pages.after);
    return true;
}

static void stop(batchrun_context *context)
{
    text_page_free(context->worker);
}

static void close_source(batchrun_context *context)
{
    postgres_source *const self = context->state;
    buffer_free(&self->pages.after);
    buffer_free(&self->pages.last);
    arena_free(&self->pool);
    session_release(&self->server);
}

const batchrun_component postgres_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "postgres",
    .help = "Read the rows of a PostgreSQL table or query",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(postgres_source),
    .worker_size = sizeof(text_page),
    .check = check,
    .open = open_source,
    .save = save,
    .finish = finish,
    .stop = stop,
    .close = close_source,
    .fetch = fetch,
    .parse = parse,
    .divide = divide,
};
