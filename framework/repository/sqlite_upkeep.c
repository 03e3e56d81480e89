/* What is done to a job's records without a claim: ask it to stop, drop its history, and keep its
 * notes. */

#include "repository/sqlite_store.h"

bool sqlite_store_request_stop(repository *base, int64_t execution, error *err)
{
    return database_run(&sqlite_store_of(base)->db, "UPDATE executions SET stop = 1 WHERE id = ?1",
                        SQL_VALUES(sql_integer(execution)), err);
}

/* The newest success of each job stays, since `status --max-age` asks for it. */
#define CHOOSE_OLD(condition)                                                                      \
    "INSERT INTO temp.purged SELECT i.id FROM executions AS e"                                     \
    " CROSS JOIN instances AS i ON i.id = e.instance AND i.last_execution = e.id"                  \
    " WHERE e.file = ?1" condition " AND NOT " SQL_UNFINISHED " AND e.ended < ?3"                  \
    " AND e.id IS NOT (SELECT max(id) FROM executions"                                             \
    "  WHERE file = e.file AND job = e.job AND status = 'COMPLETED') LIMIT 2000"

/* `retention` purges in every run, so the search ends at the first execution that is too young. */
#define OF_ONE_JOB                                                                                 \
    " AND e.job = ?2 AND e.id < ifnull((SELECT id FROM executions"                                 \
    "  WHERE file = ?1 AND job = ?2 AND started >= ?3 ORDER BY id LIMIT 1), 1 << 62)"

/* A few at a time, so that running jobs can commit in between. */
static bool purge_some(sqlite_store *store, const char *choose, sql_values values,
                       uint64_t *dropped, error *err)
{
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
        ok = purge_some(store, job ? CHOOSE_OLD(OF_ONE_JOB) : CHOOSE_OLD(""),
                        SQL_VALUES(sql_text(file), sql_text(job), sql_integer(before)), &dropped,
                        err);
    return ok;
}

typedef struct {
    arena *pool;
    batchrun_slice *note;
} note_wanted;

static bool take_note(void *context, sqlite3_stmt *row)
{
    const note_wanted *const wanted = context;
    *wanted->note = sql_column_blob(wanted->pool, row, 0);
    return false;
}

bool sqlite_store_load_note(repository *base, note_key key, arena *pool, batchrun_slice *note,
                            error *err)
{
    *note = (batchrun_slice){0};
    return database_query(&sqlite_store_of(base)->db,
                          "SELECT note FROM notes WHERE file = ?1 AND job = ?2 AND subject = ?3",
                          SQL_VALUES(sql_text(key.file), sql_text(key.job), sql_text(key.subject)),
                          take_note, &(note_wanted){pool, note}, err);
}

bool sqlite_store_save_note(repository *base, note_key key, batchrun_slice note, error *err)
{
    return database_run(
        &sqlite_store_of(base)->db,
        note.size ? "REPLACE INTO notes VALUES (?1, ?2, ?3, ?4)"
                  : "DELETE FROM notes WHERE file = ?1 AND job = ?2 AND subject = ?3",
        SQL_VALUES(sql_text(key.file), sql_text(key.job), sql_text(key.subject), sql_blob(note)),
        err);
}
