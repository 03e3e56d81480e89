#include "components/sqlite/positions.h"

#include "base/file.h"
#include "base/path.h"
#include "base/sqlite_checked.h"
#include "base/url.h"
#include "components/failure.h"

#define TABLE "batchrun_positions"

static const char *own_id(const connection *link)
{
    return link->caller->run->id;
}

static bool ensure_row(connection *link)
{
    return connection_run(link,
                          "CREATE TABLE IF NOT EXISTS main." TABLE " (id TEXT PRIMARY KEY, "
                          "position BLOB, staging INTEGER NOT NULL DEFAULT 0);"
                          "INSERT OR IGNORE INTO main." TABLE " (id) VALUES (%Q)",
                          own_id(link));
}

static bool store(connection *link, batchrun_slice position)
{
    sqlite3_stmt *const update = connection_prepare(
        link, NULL, "UPDATE main." TABLE " SET position = ? WHERE id = %Q", own_id(link));
    if (!update)
        return false;
    const int code = sqlite3_bind_blob64(update, 1, position.data, position.size, SQLITE_STATIC);
    return connection_finish(link, update, code ?: sqlite3_step(update));
}

bool positions_prepare(batchrun_context *context, batchrun_slice position)
{
    connection *const link = connection_enter(context);
    return connection_leave(link,
                            connection_begin(link) && ensure_row(link) && store(link, position));
}

bool positions_commit(batchrun_context *context)
{
    connection *const link = connection_enter(context);
    return connection_leave(link, connection_commit(link));
}

bool positions_get_phase(connection *link, staging_phase *phase)
{
    int64_t stored = 0;
    const bool found =
        ensure_row(link) &&
        connection_integer(link, &stored, "SELECT staging FROM main." TABLE " WHERE id = %Q",
                           own_id(link));
    *phase = (staging_phase)stored;
    return found;
}

bool positions_set_phase(connection *link, staging_phase phase)
{
    return connection_run(link, "UPDATE main." TABLE " SET staging = %d WHERE id = %Q", (int)phase,
                          own_id(link));
}

/* A run that was killed just after removing the journal leaves a commit that can be read, and that
 * a power cut would still undo. */
static bool settle_last_commit(connection *link)
{
    arena pool = {0};
    error err;
    const bool synced =
        folder_sync(path_folder(&pool, sqlite3_db_filename(link->db.handle, NULL)), &err);
    arena_free(&pool);
    return synced || component_fail(link->caller, &err);
}

/* Where the state is on a server, a run that was paused and replaced may be about to commit. Once
 * it has let go of the lock, the engine lets it commit no more. */
static bool outwait_predecessor(connection *link)
{
    const char *const state = link->caller->run->state;
    return !state || !url_is(state) || link->writing ||
           (connection_begin(link) && connection_commit(link));
}

/* Does `action` only if the file and the table exist, and creates neither. */
static bool with_table(batchrun_context *context, bool (*action)(connection *))
{
    connection_retain(context);
    connection *const link = connection_enter(context);
    bool found = false;
    const bool done =
        !connection_file_exists(link) ||
        (connection_open(link, false) && outwait_predecessor(link) && settle_last_commit(link) &&
         connection_has_table(link, TABLE, &found) && (!found || action(link)));
    connection_leave(link, done);
    connection_release(context);
    return done;
}

static bool recall(connection *link)
{
    sqlite3_stmt *const query = connection_prepare(
        link, NULL, "SELECT position FROM main." TABLE " WHERE id = %Q", own_id(link));
    if (!query)
        return false;
    const int code = sqlite3_step(query);
    if (code == SQLITE_ROW) {
        const void *const position = checked_column_blob(query, 0);
        link->caller->host->save(link->caller, position, (size_t)sqlite3_column_bytes(query, 0));
    }
    return connection_finish(link, query, code);
}

bool positions_recall(batchrun_context *context)
{
    return with_table(context, recall);
}

/* Another job may have dropped the table while this one waited for the lock, hence ensure_row. */
static bool forget(connection *link)
{
    int64_t others = 0;
    connection_roll_back(link);
    const bool forgotten = connection_begin(link) && ensure_row(link) &&
                           connection_run(link,
                                          "PRAGMA defer_foreign_keys = ON;"
                                          "DROP TABLE IF EXISTS main.\"" STAGING_PREFIX "%w\";"
                                          "DELETE FROM main." TABLE " WHERE id = %Q",
                                          own_id(link), own_id(link)) &&
                           connection_integer(link, &others, "SELECT count(*) FROM main." TABLE) &&
                           (others || connection_run(link, "DROP TABLE main." TABLE)) &&
                           connection_commit(link);
    connection_roll_back(link);
    return forgotten;
}

bool positions_forget(batchrun_context *context)
{
    return with_table(context, forget);
}
