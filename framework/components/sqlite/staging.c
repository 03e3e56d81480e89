/* Mode replace. Rows go into a staging table, over as many checkpoints as it takes, and the last
 * transaction swaps them in.
 *
 * The staging table is a twin of the real one, with its constraints and unique indexes, so a bad
 * row is found while it can still be skipped. The real table is never dropped: it is emptied and
 * filled, which keeps its indexes, triggers and views. A missing one is made by a rename. */
#include "base/sqlite_checked.h"
#include "components/expression/sql_connection.h"
#include "components/sqlite/positions.h"
#include "components/sqlite/sql_text.h"
#include "components/sqlite/writer.h"

/* Emptying the table would delete or blank rows of another one. */
static bool refuse_cascades(connection *link, const char *table)
{
    sqlite3_stmt *const query =
        connection_prepare(link, NULL,
                           "SELECT t.name, k.on_delete FROM main.sqlite_master t, "
                           "pragma_foreign_key_list(t.name, 'main') k WHERE t.type = 'table' AND "
                           "k.\"table\" = %Q COLLATE NOCASE AND t.name != %Q COLLATE NOCASE AND "
                           "k.on_delete NOT IN ('NO ACTION', 'RESTRICT')",
                           table, table);
    if (!query)
        return false;
    const int code = sqlite3_step(query);
    if (code == SQLITE_ROW)
        link->caller->host->fail(link->caller, BATCHRUN_FATAL, "use mode upsert",
                                 "%s: replacing table \"%s\" would change table \"%s\", which "
                                 "refers to it with ON DELETE %s",
                                 link->db.path, table, checked_column_text(query, 0),
                                 checked_column_text(query, 1));
    return connection_finish(link, query, code) && code == SQLITE_DONE;
}

static bool fail_to_copy(connection *link, const sqlite_load *self, const char *reason)
{
    return link->caller->host->fail(
        link->caller, BATCHRUN_FATAL, "empty it in an sql step, and then use mode insert",
        "%s: cannot stage rows for \"%s\": %s", link->db.path, self->load.table, reason);
}

static bool copy_definitions(connection *link, const sqlite_load *self, sqlite3 *workshop)
{
    sqlite3_stmt *const query = connection_prepare(
        link, NULL,
        "SELECT sql, type = 'view' OR sql LIKE 'CREATE VIRTUAL%%' FROM main.sqlite_master WHERE "
        "tbl_name = %Q COLLATE NOCASE AND (type IN ('table', 'view') OR sql LIKE 'CREATE "
        "UNIQUE%%') "
        "ORDER BY type = 'index'",
        self->load.table);
    if (!query)
        return false;
    int code = SQLITE_OK;
    bool copied = true;
    while (copied && (code = sqlite3_step(query)) == SQLITE_ROW) {
        const char *const sql = checked_column_text(query, 0);
        if (sqlite3_column_int(query, 1))
            copied = fail_to_copy(link, self, "it is not an ordinary table");
        else if (sqlite3_exec(workshop, sql, NULL, NULL, NULL) != SQLITE_OK)
            copied = fail_to_copy(link, self, sqlite3_errmsg(workshop));
    }
    return connection_finish(link, query, code) && copied;
}

/* Each index needs a new name, which replaces all that stands before the table's. */
static bool create_renamed(connection *link, const sqlite_load *self, sqlite3 *workshop)
{
    char *const rename =
        checked_mprintf("ALTER TABLE \"%w\" RENAME TO \"%w\"", self->load.table, self->staging);
    sqlite3_stmt *query = NULL;
    int code = sqlite3_exec(workshop, rename, NULL, NULL, NULL)
                   ?: sqlite3_prepare_v2(
                          workshop,
                          "SELECT iif(type = 'table', sql, printf('CREATE UNIQUE INDEX %s_%d ON "
                          "\"%s', ?1, rowid, substr(sql, instr(sql, ?1)))) FROM sqlite_master "
                          "WHERE tbl_name = ?1 AND sql NOT NULL ORDER BY type = 'index'",
                          -1, &query, NULL)
                   ?: sqlite3_bind_text(query, 1, self->staging, -1, SQLITE_STATIC);
    bool created = true;
    if (code == SQLITE_OK)
        while (created && (code = sqlite3_step(query)) == SQLITE_ROW)
            created = connection_run(link, "%s", checked_column_text(query, 0));
    created =
        created && (code == SQLITE_DONE || fail_to_copy(link, self, sqlite3_errmsg(workshop)));
    sqlite3_finalize(query);
    sqlite3_free(rename);
    return created;
}

/* SQLite rewrites the definitions itself, when the table is renamed in a database in memory. */
static bool create_twin(connection *link, const sqlite_load *self)
{
    database workshop;
    error err;
    const bool created =
        (sql_connection_open(link->caller->run, &workshop, ":memory:", true, &err) ||
         fail_to_copy(link, self, err.message)) &&
        copy_definitions(link, self, workshop.handle) &&
        create_renamed(link, self, workshop.handle);
    database_close(&workshop);
    return created;
}

static bool require_staging_table(connection *link, const sqlite_load *self)
{
    bool exists = false;
    return connection_has_table(link, self->staging, &exists) &&
           (exists ||
            link->caller->host->fail(link->caller, BATCHRUN_FATAL, "start over with --fresh",
                                     "%s: the rows that were staged for table \"%s\" are gone",
                                     link->db.path, self->load.table));
}

bool staging_begin(connection *link, sqlite_load *self)
{
    staging_phase phase = STAGING_NOT_BEGUN;
    bool exists = false;
    if (!positions_get_phase(link, &phase) ||
        !connection_has_table(link, self->load.table, &exists))
        return false;
    if (phase != STAGING_NOT_BEGUN)
        return require_staging_table(link, self);
    return (exists ? refuse_cascades(link, self->load.table) && create_twin(link, self)
                   : table_create(link, self, self->staging)) &&
           positions_set_phase(link, STAGING_BEGUN);
}

/* Rows that refer to the table are without their parents for a moment, so the commit checks them.
 */
static bool refill(connection *link, const sqlite_load *self)
{
    const char *const table = self->load.table;
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "PRAGMA defer_foreign_keys = ON; DELETE FROM main.\"%w\";", table);
    if (self->names.count) {
        sqlite3_str_appendf(sql, "INSERT INTO main.\"%w\" (", table);
        sql_text_add_names(sql, self->names);
        sqlite3_str_appendall(sql, ") SELECT ");
        sql_text_add_names(sql, self->names);
        sqlite3_str_appendf(sql, " FROM main.\"%w\" NOT INDEXED;", self->staging);
    }
    return connection_run(link, "%z DROP TABLE main.\"%w\"", checked_str_finish(sql),
                          self->staging);
}

/* The newer kind of rename fails if a view is waiting for the table. */
static bool rename_into_place(connection *link, const sqlite_load *self)
{
    return connection_run(
        link,
        "PRAGMA legacy_alter_table = ON; ALTER TABLE main.\"%w\" RENAME TO \"%w\";"
        "PRAGMA legacy_alter_table = OFF",
        self->staging, self->load.table);
}

bool staging_swap(connection *link, sqlite_load *self)
{
    staging_phase phase = STAGING_NOT_BEGUN;
    bool exists = false;
    if (!positions_get_phase(link, &phase) ||
        !connection_has_table(link, self->load.table, &exists))
        return false;
    if (phase == STAGING_SWAPPED || (!exists && !self->names.count))
        return true;
    return staging_begin(link, self) &&
           (exists ? refuse_cascades(link, self->load.table) && refill(link, self)
                   : rename_into_place(link, self)) &&
           positions_set_phase(link, STAGING_SWAPPED);
}
