/* Reads the rows of a SQLite table or query. fetch only copies a page; parse makes the records. */
#include "base/memory.h"
#include "base/pack.h"
#include "components/components.h"
#include "components/records/fields.h"
#include "components/records/value.h"
#include "components/sqlite/pager.h"
#include "components/sqlite/sql_text.h"

#include <inttypes.h>
#include <xxhash.h>

enum { BATCH_ROWS = 1024, BATCH_VALUES = 16384 };

typedef struct {
    database_options database;
    const char *query, *table;
    batchrun_list key;
    bool incremental;
    pager pages;
    batchrun_list names;
    const char *key_label; /* starts each origin */
    const char *scope;     /* of the mark */
    uint64_t rows;         /* in all, while they are being divided */
    arena pool;
} sqlite_source;

static const batchrun_option options[] = {
    DATABASE_OPTIONS,
    {"query", BATCHRUN_TEXT, offsetof(sqlite_source, query), .references = BATCHRUN_SQL,
     .help = "A SELECT, with the job's parameters as :name"},
    {"table", BATCHRUN_TEXT, offsetof(sqlite_source, table),
     .help = "In place of a query: a table or view to read whole"},
    {"key", BATCHRUN_TEXTS, offsetof(sqlite_source, key),
     .help = "The columns by which rows are ordered and paged; rowid for a table if not set"},
    {"incremental", BATCHRUN_BOOL, offsetof(sqlite_source, incremental), .fallback = "false",
     .help = "Read only the keys beyond the greatest that the last completed instance read"},
    {0},
};

static bool check_query(batchrun_context *context, const sqlite_source *self)
{
    if (!sql_text_check_syntax(context, self->query) ||
        !sql_text_check_parameters(context, self->query))
        return false;
    const char *cursor = self->query;
    sql_statement next;
    sql_text_next_statement(&cursor, &next);
    if (sql_text_next_statement(&cursor, &next))
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "run the others in an earlier sql step",
                                   "the query must be a single SELECT");
    return self->key.count ||
           context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "name the columns to order its rows by, as in key: id",
                               "a query needs a key");
}

static bool check(batchrun_context *context)
{
    const sqlite_source *const self = context->state;
    const batchrun_host *const host = context->host;
    if (!self->query == !self->table)
        return host->fail(context, BATCHRUN_BAD_OPTION,
                          "name a table to read whole, or give a SELECT",
                          "exactly one of table and query is needed");
    host->need_memory(context, 12 * MIB, 4 * MIB);
    host->declare_schema(context, &(batchrun_schema){.others = BATCHRUN_OTHERS_TYPED});
    if (self->incremental)
        host->declare_traits(context, BATCHRUN_TRAIT_INCREMENTAL);
    return connection_check(context) && (!self->query || check_query(context, self));
}

static const char *keep_text(arena *pool, sqlite3_str *text)
{
    char *const finished = sqlite3_str_finish(text);
    const char *const kept = arena_text(pool, finished ?: "");
    sqlite3_free(finished);
    return kept;
}

static void describe_source(sqlite_source *self)
{
    static const char *const rowid[] = {"rowid"};
    const batchrun_list key = self->key.count ? self->key : (batchrun_list){rowid, 1};
    sqlite3_str *const source = sqlite3_str_new(NULL), *const label = sqlite3_str_new(NULL);
    const char *cursor = self->query;
    sql_statement select;
    if (cursor && sql_text_next_statement(&cursor, &select))
        sqlite3_str_appendf(source, "(%.*s)", (int)select.text.size, select.text.data);
    else
        sqlite3_str_appendf(source, "main.\"%w\"", self->table);
    for (size_t i = 0; i < key.count; i++)
        sqlite3_str_appendf(label, "%s%s", key.items[i], i + 1 < key.count ? ", " : " = ");
    self->key_label = keep_text(&self->pool, label);
    self->pages = (pager){keep_text(&self->pool, source), key, .level = cpu_best_level()};
}

/* The parameters may be secrets, so the scope is a digest. */
static const char *describe_scope(batchrun_context *context, sqlite_source *self)
{
    buffer facts = {0};
    pack_text(&facts, self->database.path);
    pack_text(&facts, self->pages.source);
    pack_text(&facts, self->key_label);
    batchrun_slice name;
    for (const char *cursor = self->query ?: ""; sql_text_next_parameter(&cursor, &name);) {
        batchrun_value value = {0};
        value_spelling room;
        context->host->parameter(context, arena_copy(&self->pool, name.data + 1, name.size - 1),
                                 &value);
        pack_number(&facts, value.kind);
        pack_bytes(&facts, value_text(&value, &room));
    }
    const XXH128_hash_t digest = XXH3_128bits(facts.data, facts.size);
    buffer_free(&facts);
    return arena_format(&self->pool, "sqlite %016" PRIx64 "%016" PRIx64, digest.high64,
                        digest.low64);
}

static bool find_range(connection *link, sqlite_source *self, batchrun_slice saved)
{
    if (saved.size) {
        unpacker in = {.rest = saved};
        const batchrun_slice after = unpack_bytes(&in), last = unpack_bytes(&in);
        buffer_add(&self->pages.after, after.data, after.size);
        buffer_add(&self->pages.last, last.data, last.size);
        return true;
    }
    const char *mark = NULL;
    if (self->incremental && !link->caller->host->carried_result(link->caller, self->scope, &mark))
        return false;
    if (mark)
        buffer_add(&self->pages.after, mark, strlen(mark) + 1);
    return pager_fix_bound(link, &self->pages);
}

static bool open_source(batchrun_context *context, batchrun_slice saved)
{
    sqlite_source *const self = context->state;
    connection_retain(context);
    describe_source(self);
    self->scope = describe_scope(context, self);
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
    buffer packed = {0};
    pack_bytes(&packed, buffer_slice(&self->pages.after));
    pack_bytes(&packed, buffer_slice(&self->pages.last));
    context->host->save(context, packed.data, packed.size);
    buffer_free(&packed);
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

static const batchrun_origin *make_origins(batchrun_context *context, size_t first, size_t count)
{
    const sqlite_source *const self = context->state;
    batchrun_origin *const origins = context->host->scratch(context, count * sizeof *origins);
    const size_t label_size = strlen(self->key_label);
    buffer texts = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t start = texts.size;
        buffer_add(&texts, self->key_label, label_size);
        page_spell_key(context->worker, self->pages.level, first + i, self->pages.key.count,
                       &texts);
        origins[i] = (batchrun_origin){NULL, (uint32_t)(texts.size - start), (uint32_t)(first + i)};
    }
    char *const kept = context->host->scratch(context, texts.size);
    if (texts.size)
        memcpy(kept, texts.data, texts.size);
    for (size_t i = 0, at = 0; i < count; at += origins[i++].size)
        origins[i].text = kept + at;
    buffer_free(&texts);
    return origins;
}

static void fill_batch(batchrun_context *context, batchrun_batch *batch, size_t first)
{
    const sqlite_source *const self = context->state;
    const page *const rows = context->worker;
    batch->origins = make_origins(context, first, batch->count);
    memset(batch->fates, BATCHRUN_KEPT, batch->count);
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
    const size_t width = self->names.count;
    const size_t most = size_min(BATCH_ROWS, BATCH_VALUES / width);
    batchrun_field *const fields = context->host->scratch(context, width * sizeof *fields);
    uint8_t *const fates = context->host->scratch(context, most);
    for (size_t i = 0; i < width; i++)
        fields[i] = (batchrun_field){
            .name = self->names.items[i],
            .values = context->host->scratch(context, most * sizeof(batchrun_value))};
    for (size_t first = 0; first == 0 || first < rows->rows; first += most) {
        batchrun_batch batch = {size_min(most, rows->rows - first), width, fields, .fates = fates};
        fill_batch(context, &batch, first);
        if (!context->host->emit(context, &batch))
            return false;
    }
    return true;
}

static bool finish(batchrun_context *context)
{
    const sqlite_source *const self = context->state;
    if (self->incremental && self->pages.after.size)
        context->host->set_result(context, "mark", self->pages.after.data, self->scope);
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
