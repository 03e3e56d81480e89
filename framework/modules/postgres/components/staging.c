/* Mode replace. Rows go into a staging table, over as many checkpoints as it takes, and the last
 * transaction swaps them in.
 *
 * The staging table is a twin of the real one, with its constraints, so a bad row is found while it
 * can still be skipped. The real table is emptied and filled, which keeps its indexes, grants and
 * views, and lets its readers see the old rows until the commit. A missing one is made by a rename.
 */
#include "modules/postgres/components/writer.h"

static postgres_value own_table(const postgres_load *self)
{
    return POSTGRES_TEXT(self->table.whole);
}

/* Emptying the table would delete or blank rows of another one. */
static bool refuse_cascades(session *server, const postgres_load *self)
{
    const char *other = NULL;
    return session_text(server, &other,
                        "SELECT conrelid::regclass FROM pg_constraint WHERE confrelid = "
                        "$1::regclass AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')",
                        POSTGRES_VALUES(own_table(self))) &&
           (!other || server->caller->host->fail(
                          server->caller, BATCHRUN_FATAL, "use mode upsert",
                          "%s: replacing table %s would change table %s, which refers to it with "
                          "an ON DELETE action",
                          server->link.name, self->table.whole, other));
}

/* LIKE leaves foreign keys out. One to the table itself is checked only by the swap. */
static bool create_twin(session *server, const postgres_load *self)
{
    const char *references = NULL;
    return session_text(
               server, &references,
               "SELECT string_agg(', ' || pg_get_constraintdef(oid), '') FROM pg_constraint "
               "WHERE conrelid = $1::regclass AND contype = 'f' AND confrelid <> conrelid",
               POSTGRES_VALUES(own_table(self))) &&
           session_run(server, "CREATE TABLE %s (LIKE %s INCLUDING ALL%s)", self->staging,
                       self->table.whole, references ?: "");
}

static bool require_staging_table(session *server, const postgres_load *self)
{
    bool exists = false;
    return session_has_table(server, self->staging, &exists) &&
           (exists ||
            server->caller->host->fail(server->caller, BATCHRUN_FATAL, "start over with --fresh",
                                       "%s: the rows that were staged for table %s are gone",
                                       server->link.name, self->table.whole));
}

bool load_begin_staging(session *server, const postgres_load *self)
{
    staging_phase phase = STAGING_NOT_BEGUN;
    bool exists = false;
    if (!position_get_phase(server, &phase) ||
        !session_has_table(server, self->table.whole, &exists))
        return false;
    if (phase != STAGING_NOT_BEGUN)
        return require_staging_table(server, self);
    return (exists ? refuse_cascades(server, self) && create_twin(server, self)
                   : load_create_table(server, self, self->staging)) &&
           position_set_phase(server, STAGING_BEGUN);
}

/* The lock keeps two replacements from each deleting only the rows that it can see. */
static bool refill(session *server, const postgres_load *self)
{
    const char *const table = self->table.whole;
    const char *const columns = statement_names(&server->pool, "", self->columns);
    return session_run(server,
                       "LOCK %s IN EXCLUSIVE MODE; SET CONSTRAINTS ALL DEFERRED; DELETE FROM %s",
                       table, table) &&
           (!*columns ||
            session_run(server, "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
                        table, columns, columns, self->staging)) &&
           session_run(server, "SET CONSTRAINTS ALL IMMEDIATE; DROP TABLE %s", self->staging);
}

bool load_swap_staging(session *server, const postgres_load *self)
{
    staging_phase phase = STAGING_NOT_BEGUN;
    bool exists = false;
    if (!position_get_phase(server, &phase) ||
        !session_has_table(server, self->table.whole, &exists))
        return false;
    if (phase == STAGING_SWAPPED || (!exists && !self->columns.count))
        return true;
    return load_begin_staging(server, self) &&
           (exists ? refuse_cascades(server, self) && refill(server, self)
                   : session_run(server, "ALTER TABLE %s RENAME TO %s", self->staging,
                                 self->table.name)) &&
           position_set_phase(server, STAGING_SWAPPED);
}
