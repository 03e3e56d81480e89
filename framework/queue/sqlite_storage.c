#include "queue/sqlite_storage.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/url.h"
#include "queue/sql_storage.h"
#include "repository/sqlite_backend.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A rollback journal, for the same reasons as in the state file. */
#define SETTINGS                                                                                   \
    "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"        \
    "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -12288"

/* To change the tables, add a migration at the end. The columns are those of storage.h. */
static const char *const migrations[] = {
    SQL_QUEUES_TABLES
    "CREATE TABLE items (\n"
    "  queue INTEGER, due INTEGER, serial INTEGER, flags INTEGER,\n"
    "  first_add INTEGER, last_add INTEGER, failures INTEGER, first_failure INTEGER,\n"
    "  witness INTEGER, key TEXT, last_error TEXT, payload BLOB,\n"
    "  PRIMARY KEY (queue, due, serial)) WITHOUT ROWID;\n"
    "CREATE UNIQUE INDEX keys ON items (queue, key);\n",
};

static const database_schema queue_schema = {
    .application_id = 0x62727571, /* "bruq" */
    .migrations = migrations,
    .count = COUNT_OF(migrations),
};

#define IN_RANGE "queue = ?1 AND (due, serial) > (?2, ?3) AND (due, serial) <= (?4, ?5)"

static sql_value sql_key(batchrun_slice key)
{
    return (sql_value){.type = SQLITE_TEXT, .bytes = key};
}

static bool find(sql_queues *self, int64_t line, queue_items wanted, error *err)
{
    for (queue_item *item = wanted.items; item < wanted.items + wanted.count; item++)
        if (!backend_query(
                self->db, "SELECT " SQL_QUEUES_STANDING " FROM items WHERE queue = ?1 AND key = ?2",
                SQL_VALUES(sql_integer(line), sql_key(item->key)), sql_queues_take_standing, item,
                err))
            return false;
    return true;
}

/* An item that keeps its place is updated, which leaves the index of keys alone. */
static bool put(sql_queues *self, int64_t line, queue_items given, error *err)
{
    static const char sql[] =
        "INSERT OR REPLACE INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        " ON CONFLICT (queue, due, serial) DO UPDATE SET flags = ?4, first_add = ?5, last_add = ?6,"
        " failures = ?7, first_failure = ?8, witness = ?9, last_error = ?11, payload = ?12";
    for (const queue_item *item = given.items; item < given.items + given.count; item++) {
        const int64_t due = item->place.due;
        if (!backend_run(
                self->db, sql,
                SQL_VALUES(sql_integer(line), sql_integer(due), sql_integer(item->place.serial),
                           sql_integer(item->flags), sql_integer(item->first_add - due),
                           sql_integer(item->last_add - due), sql_integer(item->failures),
                           sql_integer(item->first_failure), sql_integer(item->witness),
                           sql_key(item->key), sql_text(item->last_error), sql_blob(item->payload)),
                err))
            return false;
    }
    return true;
}

/* A commit writes the file under its lock, so whoever wakes and begins finds the commit whole. */
static bool watch(sql_queues *self, int *descriptor, error *err)
{
    const char *const path = sqlite_backend_of(self->db)->db.path;
    *descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (*descriptor >= 0 && inotify_add_watch(*descriptor, path, IN_MODIFY) >= 0)
        return true;
    error_system(err, errno, "cannot watch %s", path);
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    return error_hint(err, "raise the sysctl fs.inotify.max_user_instances or max_user_watches");
}

static const queue_dialect dialect = {
    .scan = "SELECT " SQL_QUEUES_WHOLE_ITEM " FROM items WHERE " IN_RANGE
            " AND flags & ?6 = ?6 ORDER BY due, serial",
    .erase = "DELETE FROM items WHERE " IN_RANGE,
    .find = find,
    .put = put,
    .watch = watch,
};

/* Every name of one state file must lead to the same queues. */
static const char *beside_state(arena *pool, const char *state, const char *suffix)
{
    char resolved[PATH_MAX];
    return arena_format(pool, "%s%s", realpath(state, resolved) ? resolved : state, suffix);
}

static bool open_file(sqlite_backend *file, const char *state, bool create, error *err)
{
    file->lock_path = beside_state(&file->pool, state, STATE_LOCK_SUFFIX);
    const char *const path = beside_state(&file->pool, state, STATE_QUEUES_SUFFIX);
    if (!create && access(path, F_OK))
        return errno == ENOENT || error_system(err, errno, "cannot use %s", path);
    return sqlite_backend_open(file, path, &queue_schema, SETTINGS, create, err);
}

bool queue_storage_open(const char *state, bool create, queue_storage **storage, error *err)
{
    sqlite_backend *const file = sqlite_backend_new();
    const bool ok = open_file(file, state, create, err);
    file->base.empty |= !ok;
    *storage = sql_queues_start(memory_zeroed(1, sizeof(sql_queues)), &file->base, &dialect);
    return ok;
}

bool queue_storage_open_at(const state_server *server, const char *state, bool create,
                           queue_storage **storage, error *err)
{
    return server && url_is(state) ? server->open_queues(state, create, storage, err)
                                   : queue_storage_open(state, create, storage, err);
}

/* SQLite commits by clearing the journal's header, which others see before it is synced. */
bool queue_storage_settle(const char *state, error *err)
{
    if (url_is(state))
        return true;
    arena pool = {0};
    const char *const path = beside_state(&pool, state, STATE_QUEUES_SUFFIX "-journal");
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool ok = fd < 0 ? errno == ENOENT || error_system(err, errno, "cannot use %s", path)
                           : file_sync(fd, path, err);
    file_close(fd);
    arena_free(&pool);
    return ok;
}
