/* What others do to a job's records: ask it to stop, and drop its history. */

#include "repository/sqlite_store.h"

bool sqlite_store_request_stop(repository *base, int64_t execution, error *err)
{
    return database_run(&sqlite_store_of(base)->db, "UPDATE executions SET stop = 1 WHERE id = ?1",
                        SQL_VALUES(sql_integer(execution)), err);
}

/* A few at a time, so that running jobs can commit in between. The newest success of each job
 * stays, since `status --max-age` asks for it. */
static bool purge_some(sqlite_store *store, sql_values values, uint64_t *dropped, error *err)
{
    static const char choose[] =
        "INSERT INTO temp.purged SELECT i.id FROM executions AS e"
        " CROSS JOIN instances AS i ON i.id = e.instance AND i.last_execution = e.id"
        " WHERE e.file = ?1 AND e.job = ifnull(?2, e.job) AND NOT " SQL_UNFINISHED
        " AND e.ended < ?3"
        " AND e.id IS NOT (SELECT max(id) FROM executions"
        "  WHERE file = e.file AND job = e.job AND status = 'COMPLETED') LIMIT 2000";
    static const char drop[] = "DELETE FROM steps WHERE execution IN"
                               " (SELECT id FROM executions WHERE instance IN temp.purged);"
                               "DELETE FROM executions WHERE instance IN temp.purged;"
                               "DELETE FROM instances WHERE id IN temp.purged;"
                               "DELETE FROM temp.purged";
    database *const db = &store->db;
    if (!database_begin_write(db, err))
        return false;
    const bool chosen = database_run(db, choose, values, err);
    *dropped = (uint64_t)sqlite3_changes(db->handle);
    return database_end(db, chosen && (!*dropped || database_script(db, drop, err)), err);
}

bool sqlite_store_purge(repository *base, const char *file, const char *job, int64_t before,
                        uint64_t *instances, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    *instances = 0;
    if (store->empty)
        return true;
    bool ok = database_script(&store->db,
                              "PRAGMA temp_store = MEMORY;"
                              "CREATE TEMP TABLE IF NOT EXISTS purged (id INTEGER PRIMARY KEY)",
                              err);
    for (uint64_t dropped = 1; ok && dropped; *instances += dropped)
        ok = purge_some(store, SQL_VALUES(sql_text(file), sql_text(job), sql_integer(before)),
                        &dropped, err);
    return ok;
}
