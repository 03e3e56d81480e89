/* The table that the writer loads: its columns, its creation, and how rows are upserted. */
#include "modules/postgres/components/writer.h"

#include <strings.h>

static const char *type_of_value(const batchrun_value *value)
{
    switch (value->kind) {
    case BATCHRUN_VALUE_INTEGER:
        return "bigint";
    case BATCHRUN_VALUE_REAL:
        return "double precision";
    case BATCHRUN_VALUE_DIGITS:
    case BATCHRUN_VALUE_DECIMAL:
        return "numeric";
    case BATCHRUN_VALUE_BOOL:
        return "boolean";
    case BATCHRUN_VALUE_JSON:
        return "jsonb";
    default:
        return "text";
    }
}

static const char *type_of_field(const batchrun_schema *schema, const char *name,
                                 const batchrun_value *first)
{
    static const char *const types[] = {
        [BATCHRUN_COLUMN_TEXT] = "text",       [BATCHRUN_COLUMN_INT] = "bigint",
        [BATCHRUN_COLUMN_DECIMAL] = "numeric", [BATCHRUN_COLUMN_BOOL] = "boolean",
        [BATCHRUN_COLUMN_DATE] = "date",       [BATCHRUN_COLUMN_TIMESTAMP] = "timestamptz",
    };
    const batchrun_column *const column = fields_find_column(schema, name);
    if (column && column->type != BATCHRUN_COLUMN_ANY)
        return types[column->type];
    return first ? type_of_value(first) : "text";
}

/* The column of exactly this name, or else one that differs in case; -1 if there is none. */
static ptrdiff_t find_column(const postgres_connection *link, const PGresult *known,
                             const char *name)
{
    ptrdiff_t found = -1;
    for (size_t i = 0; i < postgres_row_count(link, known); i++) {
        const char *const column = postgres_text(link, known, i, 0);
        if (strcmp(column, name) == 0 || (found < 0 && strcasecmp(column, name) == 0))
            found = (ptrdiff_t)i;
    }
    return found;
}

static bool refuse_missing_column(session *server, const postgres_load *self, const PGresult *known,
                                  const char *field)
{
    const char *list = "";
    for (size_t i = 0; i < postgres_row_count(&server->link, known) && strlen(list) < 1000; i++)
        list = arena_format(&server->pool, "%s%s%s", list, i ? ", " : "",
                            postgres_text(&server->link, known, i, 0));
    return server->caller->host->fail(server->caller, BATCHRUN_FATAL,
                                      "add the column, list the fields to write under `fields`, or "
                                      "rename the field with a select processor",
                                      "%s: table %s has no column \"%s\"; it has %s",
                                      server->link.name, self->table.whole, field, list);
}

/* Corrects the plan by the real table, or else by the staging table of a resumed step. */
static bool follow_table(session *server, postgres_load *self, const char **columns)
{
    const postgres_connection *const link = &server->link;
    PGresult *const known = session_query(
        server,
        "SELECT attname, (typcategory IN ('S', 'E') OR atttypid = 'bytea'::regtype)::int "
        "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attnum > 0 AND "
        "attrelid = coalesce(to_regclass($1), to_regclass($2)) ORDER BY attnum",
        POSTGRES_VALUES(POSTGRES_TEXT(self->table.whole), POSTGRES_TEXT(self->staging)));
    bool sound = known != NULL;
    for (size_t i = 0; sound && postgres_row_count(link, known) && i < self->columns.count; i++) {
        const ptrdiff_t found =
            find_column(link, known, statement_stored_name(&server->pool, columns[i]));
        sound = found >= 0 || refuse_missing_column(server, self, known, columns[i]);
        if (found >= 0) {
            columns[i] = arena_text(&self->pool, postgres_text(link, known, (size_t)found, 0));
            self->takes_text[i] = postgres_integer(link, known, (size_t)found, 1);
        }
    }
    postgres_clear(link, known);
    return sound;
}

static const char *spell_key(postgres_load *self)
{
    const batchrun_list key = self->load.key, fields = self->load.fields.names;
    const char **const columns = ARENA_NEW(&self->pool, const char *, key.count);
    for (size_t i = 0; i < key.count; i++)
        for (size_t j = 0; j < fields.count; j++)
            if (strcmp(key.items[i], fields.items[j]) == 0)
                columns[i] = self->columns.items[j];
    return statement_names(&self->pool, "", (batchrun_list){columns, key.count});
}

bool load_plan(session *server, postgres_load *self, const batchrun_batch *batch,
               batchrun_value *const *columns)
{
    const batchrun_list fields = self->load.fields.names;
    const char **const names = ARENA_NEW(&self->pool, const char *, fields.count);
    self->columns = (batchrun_list){names, fields.count};
    self->types = ARENA_NEW(&self->pool, const char *, fields.count);
    self->takes_text = ARENA_NEW(&self->pool, bool, fields.count);
    const size_t first = batch ? load_first_kept(batch) : 0;
    for (size_t i = 0; i < fields.count; i++) {
        names[i] = fields.items[i];
        self->types[i] =
            type_of_field(server->caller->schema, names[i], batch ? &columns[i][first] : NULL);
        self->takes_text[i] = strcmp(self->types[i], "text") == 0;
    }
    if (!fields.count)
        return true;
    if (!load_require_keys(server->caller, &self->load) || !follow_table(server, self, names))
        return false;
    self->key = self->load.key.count ? spell_key(self) : NULL;
    return true;
}

/* Partitions may all find it missing. The lock has the others wait for the first one's commit. */
bool load_create_table(session *server, const postgres_load *self, const char *name)
{
    bool exists = false;
    if (!session_has_table(server, name, &exists))
        return false;
    if (exists || !self->columns.count)
        return true;
    arena *const pool = &server->pool;
    buffer list = {0};
    for (size_t i = 0; i < self->columns.count; i++) {
        const char *const item =
            arena_format(pool, "%s%s %s", i ? ", " : "",
                         statement_name(pool, self->columns.items[i]), self->types[i]);
        buffer_add_text(&list, item);
    }
    const bool created =
        position_lock_name(server, name) &&
        session_run(server, "CREATE TABLE IF NOT EXISTS %s (%.*s%s)", name, (int)list.size,
                    list.data,
                    self->key ? arena_format(pool, ", PRIMARY KEY (%s)", self->key) : "");
    buffer_free(&list);
    return created;
}

static const char *conflict_action(session *server, const postgres_load *self)
{
    arena *const pool = &server->pool;
    const char **const others = ARENA_NEW(pool, const char *, self->columns.count);
    batchrun_list updated = {others, 0};
    for (size_t i = 0; i < self->columns.count; i++)
        if (!load_is_key(&self->load, self->load.fields.names.items[i]))
            others[updated.count++] = self->columns.items[i];
    return updated.count
               ? arena_format(pool, "UPDATE SET (%s) = ROW(%s)", statement_names(pool, "", updated),
                              statement_names(pool, "excluded.", updated))
               : "NOTHING";
}

/* One INSERT for all the rows would refuse a key that comes twice. A trigger takes them in order,
 * so the last wins, and a failure names its line. */
bool load_prepare_upsert(session *server, postgres_load *self)
{
    arena *const pool = &server->pool;
    const char *const name = arena_format(&self->pool, "pg_temp.batchrun_upsert_%s", self->tag);
    const char *const columns = statement_names(pool, "", self->columns);
    const char *const body =
        arena_format(pool,
                     "#variable_conflict use_column\nBEGIN INSERT INTO %s AS target (%s) "
                     "OVERRIDING SYSTEM VALUE "
                     "VALUES (%s) ON CONFLICT (%s) DO %s; RETURN NULL; END",
                     self->table.whole, columns, statement_names(pool, "NEW.", self->columns),
                     self->key, conflict_action(server, self));
    self->target = name;
    return session_run(
        server,
        "DROP TABLE IF EXISTS %s; CREATE TABLE %s AS SELECT %s FROM %s WITH NO DATA;"
        "CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %s;"
        "CREATE TRIGGER upsert BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION %s()",
        name, name, columns, self->table.whole, name, statement_literal(pool, body), name, name);
}
