/* Makes and migrates the tables. The table `formats` has the version of each group of them. */
#include "base/memory.h"
#include "modules/postgres/repository_dialect.h"
#include "modules/postgres/repository_session.h"

/* repository_session.c explains these. To change them, add a migration at the end. */
static const char *const migrations[] = {
    "CREATE TABLE sessions (\n"
    "  id bigint PRIMARY KEY,\n"
    "  renewed timestamptz NOT NULL,\n"
    "  lease interval NOT NULL,\n"
    "  names text[] NOT NULL,\n"
    "  last_commit bigint NOT NULL) WITH (fillfactor = 50);\n"

    /* A recovery from a crash keeps the postmaster, but resets the statistics. */
    "CREATE VIEW held_names AS SELECT unnest(names) AS name, id AS session FROM sessions,\n"
    "  (SELECT greatest(pg_postmaster_start_time(), stats_reset) AS boot\n"
    "   FROM pg_stat_archiver) AS server\n"
    "  WHERE CASE\n"
    "    WHEN names = '{}' OR greatest(renewed, boot) + lease < clock_timestamp() THEN false\n"
    "    WHEN renewed < boot THEN true\n"
    "    WHEN pg_try_advisory_lock_shared(id) THEN NOT pg_advisory_unlock_shared(id)\n"
    "    ELSE true END;\n"

    "CREATE FUNCTION take_turn(kind text, name text) RETURNS void LANGUAGE sql AS\n"
    "  'SELECT pg_advisory_xact_lock(hashtext(''batchrun '' || kind), hashtext(name))';\n"
    "CREATE FUNCTION share_turn(kind text, name text) RETURNS void LANGUAGE sql AS\n"
    "  'SELECT pg_advisory_xact_lock_shared(hashtext(''batchrun '' || kind), hashtext(name))';\n",
};

static const database_schema session_schema = {
    .name = "sessions", .migrations = migrations, .count = COUNT_OF(migrations)};

static bool read_version(state_session *self, const database_schema *schema, size_t *version,
                         error *err)
{
    int64_t exists = 0, found = 0;
    if (!backend_integer(
            &self->base,
            "SELECT 1 FROM pg_tables WHERE schemaname = 'batchrun' AND tablename = 'formats'",
            SQL_NO_VALUES, &exists, err) ||
        (exists &&
         !backend_integer(&self->base, "SELECT version FROM batchrun.formats WHERE name = ?1",
                          SQL_VALUES(sql_text(schema->name)), &found, err)))
        return false;
    *version = (size_t)found;
    return *version <= schema->count ||
           schema_refuse_newer(self->link.name, found, schema->count, err);
}

static bool run_script(state_session *self, const char *sql, error *err)
{
    buffer text = {0};
    dialect_translate(&text, sql);
    const bool ok = postgres_script(&self->link, text.data, err);
    buffer_free(&text);
    return ok;
}

static bool apply_missing(state_session *self, const database_schema *schema, error *err)
{
    size_t version = 0;
    if (!read_version(self, schema, &version, err))
        return false;
    for (; version < schema->count; version++)
        if (!run_script(self, schema->migrations[version], err))
            return false;
    return backend_run(
        &self->base,
        "INSERT INTO formats VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET version = ?2",
        SQL_VALUES(sql_text(schema->name), sql_integer((int64_t)version)), err);
}

/* CREATE SCHEMA IF NOT EXISTS would ask for a privilege that the schema's owner need not have. */
static bool migrate(state_session *self, const database_schema *schema, error *err)
{
    backend *const db = &self->base;
    int64_t exists = 0;
    return backend_begin_write(db, err) &&
           backend_end(
               db,
               run_script(self, "SELECT pg_advisory_xact_lock(hashtext('batchrun tables'), 0)",
                          err) &&
                   backend_integer(db, "SELECT 1 FROM pg_namespace WHERE nspname = 'batchrun'",
                                   SQL_NO_VALUES, &exists, err) &&
                   (exists || run_script(self, "CREATE SCHEMA batchrun", err)) &&
                   run_script(self,
                              "CREATE TABLE IF NOT EXISTS batchrun.formats"
                              " (name text PRIMARY KEY, version bigint NOT NULL)",
                              err) &&
                   apply_missing(self, &session_schema, err) && apply_missing(self, schema, err),
               err);
}

bool state_session_prepare_tables(state_session *self, const database_schema *schema, bool writing,
                                  error *err)
{
    size_t own = 0, version = 0;
    if (!read_version(self, &session_schema, &own, err) ||
        !read_version(self, schema, &version, err))
        return false;
    self->base.empty = !version && !writing;
    return self->base.empty || (own == session_schema.count && version == schema->count) ||
           migrate(self, schema, err);
}
