/* Reads the rows of a SQLite table or query. fetch only copies a page; parse makes the records. */
#include "base/pack.h"
#include "base/sqlite_checked.h"
#include "components/components.h"
#include "components/database/keyed_source.h"
#include "components/records/fields.h"
#include "components/sqlite/pager.h"
#include "components/sqlite/sql_text.h"

typedef struct {
    database_options database;
    source_options source;
    pager pages;
    batchrun_list names;
    const char *key_label; /* starts each origin */
    const char *scope;     /* of the mark */
    uint64_t rows;         /* in all, while they are being divided */
    arena pool;
} sqlite_source;

static const batchrun_option options[] = {
    DATABASE_OPTIONS,
    SOURCE_OPTIONS(offsetof(sqlite_source, source), "rowid for a table"),
    {0},
};

static bool check(batchrun_context *context)
{
    const sqlite_source *const self = context->state;
    return connection_check(context) &&
           (!self->source.query || sql_text_check_syntax(context, self->source.query)) &&
           source_check(context, DIALECT_SQLITE, sql_text_next_statement, &self->source);
}

static const char *keep_text(arena *pool, sqlite3_str *text)
{
    char *const finished = checked_str_finish(text);
    const char *const kept = arena_text(pool, finished ?: "");
    sqlite3_free(finished);
    return kept;
}

static void describe_source(sqlite_source *self)
{
    static const char *const rowid[] = {"rowid"};
    const batchrun_list key = self->source.key.count ? self->source.key : (batchrun_list){rowid, 1};
    sqlite3_str *const source = sqlite3_str_new(NULL);
    const char *cursor = self->source.query;
    sql_statement select;
    if (cursor && sql_text_next_statement(&cursor, &select))
        sqlite3_str_appendf(source, "(%.*s)", (int)select.text.size, select.text.data);
    else
        sqlite3_str_appendf(source, "main.\"%w\"", self->source.table);
    self->key_label = source_key_label(&self->pool, key);
    self->pages = (pager){keep_text(&self->pool, source), key, .level = cpu_best_level()};
}

static bool find_range(connection *link, sqlite_source *self, batchrun_slice saved)
{
    return source_open_range(link->caller, &self->source, self->scope, saved, &self->pages.after,
                             &self->pages.last) &&
           (saved.size || pager_fix_bound(link, &self->pages));
}

static const char *path_within(const char *folder, const char *path)
{
    const size_t size = strlen(folder);
    return path && !strncmp(path, folder, size) && path[size] == '/' ? path + size + 1 : NULL;
}

/* A folder that holds the state too can be moved. A state that lies elsewhere may serve several. */
static const char *lasting_name(const batchrun_run *run, const char *path)
{
    const char *const relative = path_within(run->folder, path);
    return relative && path_within(run->folder, run->state) ? relative : path;
}

static bool open_source(batchrun_context *context, batchrun_slice saved)
{
    sqlite_source *const self = context->state;
    connection_retain(context);
    describe_source(self);
    self->scope =
        source_scope(context, &self->pool, DIALECT_SQLITE, &self->source,
                     (const char *const[]){lasting_name(context->run, self->database.path),
                                           self->pages.source, self->key_label, NULL});
    connection *const link = connection_enter(context);
    link->interruptible = true;
    const bool exists = connection_file_exists(link) ||
                        context->host->fail(context, BATCHRUN_FATAL, "check the path",
                                            "the database %s does not exist", self->database.path);
    return connection_leave(link,
                            exists && connection_open(link, false) &&
                                pager_describe(link, &self->pages, &self->pool, &self->names) &&
                                find_range(link, self, saved));
}

static bool fetch(batchrun_context *context, size_t limit, bool *ended)
{
    sqlite_source *const self = context->state;
    connection *const link = connection_enter(context);
    link->interruptible = true;
    return connection_leave(link, pager_next(link, &self->pages, limit, context->worker, ended));
}

static bool save(batchrun_context *context)
{
    const sqlite_source *const self = context->state;
    source_save_range(context, &self->pages.after, &self->pages.last);
    return true;
}

/* The last part starts at the mark if it is empty, so its finish always knows the greatest key. */
static bool divide(batchrun_context *context, size_t number, size_t count)
{
    sqlite_source *const self = context->state;
    pager *const pages = &self->pages;
    buffer part = {0};
    pack_bytes(&part, buffer_slice(&pages->after));
    connection *const link = connection_enter(context);
    link->interruptible = true;
    const bool last = number + 1 == count;
    const bool ok = connection_leave(
        link, (number || pager_count(link, pages, &self->rows)) &&
                  (last || pager_skip(link, pages, (self->rows + count - 1) / count)));
    pack_bytes(&part, buffer_slice(last ? &pages->last : &pages->after));
    context->host->save(context, part.data, part.size);
    buffer_free(&part);
    return ok;
}

static void spell_key(batchrun_context *context, size_t row, buffer *out)
{
    const sqlite_source *const self = context->state;
    page_spell_key(context->worker, self->pages.level, row, self->pages.key.count, out);
}

static void fill_batch(batchrun_context *context, batchrun_batch *batch, size_t first)
{
    const sqlite_source *const self = context->state;
    const page *const rows = context->worker;
    batch->origins = source_origins(context, self->key_label, spell_key, first, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        const page_cell *const cells = page_row(rows, first + i) + self->pages.key.count;
        for (size_t column = 0; column < batch->field_count; column++) {
            const batchrun_field *const field = &batch->fields[column];
            const char *const unfit =
                page_value(rows, self->pages.level, &cells[column], &field->values[i]);
            if (unfit)
                fields_reject(context, batch, i,
                              "leave the column out of the query, or convert it, as with hex()",
                              "column \"%s\" holds %s", field->name, unfit);
        }
    }
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    (void)chunk;
    const sqlite_source *const self = context->state;
    const page *const rows = context->worker;
    return source_emit(context, self->names, rows->rows, fill_batch);
}

static bool finish(batchrun_context *context)
{
    const sqlite_source *const self = context->state;
    source_leave_mark(context, &self->source, self->scope, &self->pages.after);
    return true;
}

static void stop(batchrun_context *context)
{
    page_free(context->worker);
}

static void close_source(batchrun_context *context)
{
    sqlite_source *const self = context->state;
    buffer_free(&self->pages.after);
    buffer_free(&self->pages.last);
    arena_free(&self->pool);
    connection_release(context);
}

const batchrun_component sqlite_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "sqlite",
    .help = "Read the rows of a SQLite table or query",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(sqlite_source),
    .worker_size = sizeof(page),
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
