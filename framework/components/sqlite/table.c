/* The table that the writer loads: its columns, its creation and its INSERT statements. */
#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "components/expression/sql_values.h"
#include "components/sqlite/sql_text.h"
#include "components/sqlite/writer.h"

/* Beyond this many values in a statement, more rows gain nothing. */
enum { BULK_VALUES = 256 };

static const char *type_of_value(const batchrun_value *value)
{
    switch (value->kind) {
    case BATCHRUN_VALUE_NULL:
        return "";
    case BATCHRUN_VALUE_INTEGER:
    case BATCHRUN_VALUE_DIGITS:
    case BATCHRUN_VALUE_BOOL:
        return "INTEGER";
    case BATCHRUN_VALUE_REAL:
    case BATCHRUN_VALUE_DECIMAL:
        return "REAL";
    default:
        return "TEXT";
    }
}

static const char *type_of_field(const batchrun_schema *schema, const char *name,
                                 const batchrun_value *first)
{
    const batchrun_column *const column = fields_find_column(schema, name);
    if (column && column->type != BATCHRUN_COLUMN_ANY)
        return sql_values_type_name(column->type);
    return first ? type_of_value(first) : "";
}

static bool refuse_missing_column(connection *link, const char *table, const char *field)
{
    sqlite3_stmt *const query = connection_prepare(
        link, NULL, "SELECT group_concat(name, ', ') FROM pragma_table_info(%Q, 'main')", table);
    if (query && sqlite3_step(query) == SQLITE_ROW)
        link->caller->host->fail(link->caller, BATCHRUN_FATAL,
                                 "add the column, list the fields to write under `fields`, or "
                                 "rename the field with a select processor",
                                 "%s: table \"%s\" has no column \"%s\"; it has %s", link->db.path,
                                 table, field, checked_column_text(query, 0));
    else if (query)
        connection_fail(link, NULL);
    sqlite3_finalize(query);
    return false;
}

static ptrdiff_t find_name(batchrun_list names, size_t limit, const char *name)
{
    for (size_t i = 0; i < limit; i++)
        if (sqlite3_stricmp(names.items[i], name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

static bool read_types(connection *link, sqlite_load *self, const char *table)
{
    sqlite3_stmt *const query = connection_prepare(
        link, NULL, "SELECT name, type FROM pragma_table_info(%Q, 'main')", table);
    if (!query)
        return false;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(query)) == SQLITE_ROW) {
        const char *const name = checked_column_text(query, 0);
        const ptrdiff_t index = find_name(self->names, self->names.count, name);
        if (index >= 0)
            self->types[index] = sql_column_text(&self->pool, query, 1);
    }
    if (!connection_finish(link, query, code))
        return false;
    for (size_t i = 0; i < self->names.count; i++)
        if (!self->types[i])
            return refuse_missing_column(link, table, self->names.items[i]);
    return true;
}

static bool require_distinct_names(batchrun_context *context, batchrun_list names)
{
    for (size_t i = 0; i < names.count; i++) {
        const ptrdiff_t twin = find_name(names, i, names.items[i]);
        if (twin >= 0)
            return context->host->fail(context, BATCHRUN_FATAL,
                                       "rename one with a select processor",
                                       "the fields \"%s\" and \"%s\" are one column to SQLite",
                                       names.items[twin], names.items[i]);
    }
    return true;
}

/* The table whose columns are already settled: the staging table of a resumed step, or the real
 * one. NULL if there is neither. */
static bool find_model(connection *link, const sqlite_load *self, const char **model)
{
    const char *const candidates[] = {self->load.table, self->staging};
    *model = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates) && candidates[i] && !*model; i++) {
        bool found = false;
        if (connection_file_exists(link) &&
            !(connection_open(link, false) && connection_has_table(link, candidates[i], &found)))
            return false;
        *model = found ? candidates[i] : NULL;
    }
    return true;
}

bool table_plan(connection *link, sqlite_load *self, const batchrun_batch *batch,
                batchrun_value *const *columns)
{
    batchrun_context *const context = link->caller;
    const batchrun_list names = self->names = self->load.fields.names;
    self->types = ARENA_NEW(&self->pool, const char *, names.count);
    self->affinities = ARENA_NEW(&self->pool, affinity, names.count);
    const char *model = NULL;
    if ((names.count && !load_require_keys(context, &self->load)) ||
        !require_distinct_names(context, names) || !find_model(link, self, &model) ||
        (model && !read_types(link, self, model)))
        return false;
    const size_t first = batch ? load_first_kept(batch) : 0;
    for (size_t i = 0; i < names.count; i++) {
        if (!model)
            self->types[i] =
                type_of_field(context->schema, names.items[i], batch ? &columns[i][first] : NULL);
        self->affinities[i] = affinity_of_type(self->types[i]);
    }
    return true;
}

bool table_create(connection *link, const sqlite_load *self, const char *name)
{
    bool exists = false;
    if (!connection_has_table(link, name, &exists))
        return false;
    if (exists || !self->names.count)
        return true;
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "CREATE TABLE main.\"%w\" (", name);
    for (size_t i = 0; i < self->names.count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\"%s%s%s", i ? ", " : "", self->names.items[i],
                            *self->types[i] ? " " : "", self->types[i],
                            load_is_key(&self->load, self->names.items[i]) ? " NOT NULL" : "");
    if (self->load.key.count) {
        sqlite3_str_appendall(sql, ", PRIMARY KEY (");
        sql_text_add_names(sql, self->load.key);
        sqlite3_str_appendall(sql, ")");
    }
    return connection_run(link, "%z)", checked_str_finish(sql));
}

static void add_upsert_clause(sqlite3_str *sql, const sqlite_load *self)
{
    sqlite3_str_appendall(sql, " ON CONFLICT (");
    sql_text_add_names(sql, self->load.key);
    size_t updated = 0;
    for (size_t i = 0; i < self->names.count; i++) {
        const char *const name = self->names.items[i];
        if (!load_is_key(&self->load, name))
            sqlite3_str_appendf(sql, "%s\"%w\" = excluded.\"%w\"",
                                updated++ ? ", " : ") DO UPDATE SET ", name, name);
    }
    if (!updated)
        sqlite3_str_appendall(sql, ") DO NOTHING");
}

static sqlite3_stmt *prepare_insert(connection *link, const sqlite_load *self, const char *name,
                                    const char *verb, size_t rows)
{
    const bool upsert = self->load.mode == LOAD_UPSERT;
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "%s INTO main.\"%w\" (", verb, name);
    sql_text_add_names(sql, self->names);
    for (size_t i = 0; i < rows * self->names.count; i++)
        sqlite3_str_appendall(sql, !i ? ") VALUES (?" : i % self->names.count ? ",?" : "),(?");
    sqlite3_str_appendall(sql, ")");
    if (upsert)
        add_upsert_clause(sql, self);
    return connection_prepare(
        link, upsert ? "mode upsert needs a primary key or unique index on exactly the key" : NULL,
        "%z", checked_str_finish(sql));
}

/* Whether a failed row could leave something behind, or rows could see each other. The search of
 * the definitions errs on the side of yes, which costs only speed. */
static bool is_intricate(connection *link, const char *name, int64_t *intricate)
{
    return connection_integer(
        link, intricate,
        "SELECT 1 FROM main.sqlite_master WHERE sql LIKE '%%DEFERRED%%' OR "
        "tbl_name = %Q COLLATE NOCASE AND (type IN ('trigger', 'view') OR sql LIKE "
        "'%%ON%%CONFLICT%%' OR sql LIKE 'CREATE VIRTUAL%%') UNION ALL "
        "SELECT 1 FROM pragma_foreign_key_list(%Q, 'main') WHERE \"table\" = %Q COLLATE NOCASE",
        name, name, name);
}

/* A constraint that rolls back would take every row since the last checkpoint with it. OR ABORT
 * prevents that, but it overrides the clauses in triggers too, so it is used only where needed. */
static bool may_roll_back(connection *link, const char *name, int64_t *rolls_back)
{
    return connection_integer(link, rolls_back,
                              "SELECT 1 FROM main.sqlite_master WHERE type = 'table' AND name = %Q "
                              "COLLATE NOCASE AND sql LIKE '%%ON%%CONFLICT%%ROLLBACK%%'",
                              name);
}

static bool find_rowid_field(connection *link, sqlite_load *self, const char *name)
{
    sqlite3_stmt *const query = connection_prepare(
        link, NULL, "SELECT name FROM pragma_table_info(%Q, 'main') WHERE pk = 1", name);
    if (!query)
        return false;
    const int code = sqlite3_step(query);
    if (code == SQLITE_ROW)
        self->program.rowid_field = sql_column_text(&self->pool, query, 0);
    return connection_finish(link, query, code);
}

/* The bulk statement is undone through a savepoint, so OR FAIL spares it a journal of its own. */
bool table_prepare_program(connection *link, sqlite_load *self, const char *name)
{
    row_program *const program = &self->program;
    int64_t intricate = 0, rolls_back = 0;
    if (!is_intricate(link, name, &intricate) || !may_roll_back(link, name, &rolls_back) ||
        !find_rowid_field(link, self, name))
        return false;
    sqlite3_stmt *const single =
        prepare_insert(link, self, name, rolls_back ? "INSERT OR ABORT" : "INSERT", 1);
    if (!single)
        return false;
    row_program_add(program, single);
    if (intricate)
        return true;
    program->bulk_rows = size_max(1, BULK_VALUES / self->names.count);
    program->bulk = prepare_insert(link, self, name, "INSERT OR FAIL", program->bulk_rows);
    return program->bulk != NULL;
}
