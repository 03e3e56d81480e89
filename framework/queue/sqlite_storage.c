#include "queue/sqlite_storage.h"

#include "base/memory.h"
#include "queue/sqlite_tables.h"
#include "repository/liveness.h"
#include "repository/migration.h"
#include "repository/repository.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A rollback journal, for the same reasons as in the state file. */
#define SETTINGS                                                                                   \
    "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"        \
    "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -12288"

/* To change the tables, add a migration at the end. The columns are those of storage.h. */
static const char *const migrations[] = {
    "CREATE TABLE queues (\n"
    "  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,\n"
    "  head_due INTEGER, head_serial INTEGER, serial INTEGER, time INTEGER, skew INTEGER,\n"
    "  waiting INTEGER, running INTEGER, retrying INTEGER, dead INTEGER, coalesced INTEGER);\n"

    "CREATE TABLE items (\n"
    "  queue INTEGER, due INTEGER, serial INTEGER, flags INTEGER,\n"
    "  first_add INTEGER, last_add INTEGER, failures INTEGER, first_failure INTEGER,\n"
    "  witness INTEGER, key TEXT, last_error TEXT, payload BLOB,\n"
    "  PRIMARY KEY (queue, due, serial)) WITHOUT ROWID;\n"
    "CREATE UNIQUE INDEX keys ON items (queue, key);\n"

    "CREATE TABLE leases (\n"
    "  queue INTEGER, owner INTEGER, after_due INTEGER, after_serial INTEGER,\n"
    "  last_due INTEGER, last_serial INTEGER, number INTEGER, count INTEGER,\n"
    "  company INTEGER, crashes INTEGER, resigned INTEGER,\n"
    "  PRIMARY KEY (queue, owner, after_due, after_serial)) WITHOUT ROWID;\n"

    "CREATE TABLE marks (producer TEXT PRIMARY KEY, position BLOB) WITHOUT ROWID;\n",
};

static const database_schema queue_schema = {
    .application_id = 0x62727571, /* "bruq" */
    .migrations = migrations,
    .count = COUNT_OF(migrations),
};

static database *database_of(queue_storage *base)
{
    return &sqlite_queues_of(base)->db;
}

static bool begin(queue_storage *base, bool writing, error *err)
{
    return (writing ? database_begin_write : database_begin_read)(database_of(base), err);
}

static bool end(queue_storage *base, bool succeeded, error *err)
{
    return database_end(database_of(base), succeeded, err);
}

/* ---- Queues ---- */

static bool take_line(void *line, sqlite3_stmt *row)
{
    int64_t at[11];
    for (int i = 0; i < (int)COUNT_OF(at); i++)
        at[i] = sqlite3_column_int64(row, i);
    *(queue_line *)line = (queue_line){at[0], {at[1], at[2]}, at[3],
                                       at[4], at[5],          {at[6], at[7], at[8], at[9], at[10]}};
    return false;
}

static bool load_line(queue_storage *base, const char *name, queue_line *line, error *err)
{
    *line = (queue_line){0};
    return database_query(database_of(base),
                          "SELECT id, head_due, head_serial, serial, time, skew, waiting, running,"
                          " retrying, dead, coalesced FROM queues WHERE name = ?1",
                          SQL_VALUES(sql_text(name)), take_line, line, err);
}

static bool save_line(queue_storage *base, const char *name, queue_line *line, error *err)
{
    const queue_counts *const counts = &line->counts;
    if (!database_run(
            database_of(base),
            "REPLACE INTO queues VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11,"
            " ?12)",
            SQL_VALUES(sql_integer(line->id), sql_text(name), sql_integer(line->head.due),
                       sql_integer(line->head.serial), sql_integer(line->serial),
                       sql_integer(line->time), sql_integer(line->skew),
                       sql_integer(counts->waiting), sql_integer(counts->running),
                       sql_integer(counts->retrying), sql_integer(counts->dead),
                       sql_integer(counts->coalesced)),
            err))
        return false;
    line->id = sqlite3_last_insert_rowid(database_of(base)->handle);
    return true;
}

/* ---- Leases ---- */

static bool next_owner(queue_storage *base, int64_t line, int64_t *owner, error *err)
{
    return database_integer(database_of(base),
                            "SELECT min(owner) FROM leases WHERE queue = ?1 AND owner > ?2",
                            SQL_VALUES(sql_integer(line), sql_integer(*owner)), owner, err);
}

static bool take_lease(void *rows, sqlite3_stmt *row)
{
    int64_t at[10];
    for (int i = 0; i < (int)COUNT_OF(at); i++)
        at[i] = sqlite3_column_int64(row, i);
    const queue_lease lease = {at[0], at[1],     {{at[2], at[3]}, {at[4], at[5]}}, at[6], at[7],
                               at[8], at[9] != 0};
    buffer_add(rows, &lease, sizeof lease);
    return true;
}

static bool leases(queue_storage *base, int64_t line, lease_filter wanted, arena *pool,
                   queue_leases *found, error *err)
{
    buffer *const rows = &sqlite_queues_of(base)->rows;
    rows->size = 0;
    const bool ok = database_query(
        database_of(base),
        "SELECT owner, number, after_due, after_serial, last_due, last_serial, count, company,"
        " crashes, resigned FROM leases WHERE queue = ?1 AND owner = ?2"
        " AND number BETWEEN ?3 AND ?4 ORDER BY after_due, after_serial LIMIT ?5",
        SQL_VALUES(sql_integer(line), sql_integer(wanted.owner), sql_integer(wanted.first_number),
                   sql_integer(wanted.last_number),
                   sql_integer((int64_t)size_min(wanted.most, INT64_MAX))),
        take_lease, rows, err);
    *found = (queue_leases){(void *)arena_copy(pool, rows->data, rows->size),
                            rows->size / sizeof(queue_lease)};
    return ok;
}

static bool put_lease(queue_storage *base, int64_t line, const queue_lease *lease, error *err)
{
    const queue_range range = lease->range;
    return database_run(
        database_of(base),
        lease->count ? "REPLACE INTO leases VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)"
                     : "DELETE FROM leases"
                       " WHERE queue = ?1 AND owner = ?2 AND after_due = ?3 AND after_serial = ?4",
        SQL_VALUES(sql_integer(line), sql_integer(lease->owner), sql_integer(range.after.due),
                   sql_integer(range.after.serial), sql_integer(range.last.due),
                   sql_integer(range.last.serial), sql_integer(lease->number),
                   sql_integer(lease->count), sql_integer(lease->company),
                   sql_integer(lease->crashes), sql_integer(lease->resigned)),
        err);
}

int64_t queue_owner_new(void)
{
    uint64_t bits = 0;
    arc4random_buf(&bits, sizeof bits);
    return (int64_t)(bits >> 4 | 1);
}

queue_owner_id queue_owner_lock(int64_t owner)
{
    queue_owner_id id;
    (void)snprintf(id.text, sizeof id.text, "%015" PRIx64, (uint64_t)owner << 4 >> 4);
    return id;
}

static bool is_alive(queue_storage *base, int64_t owner, bool *alive, error *err)
{
    return liveness_probe(sqlite_queues_of(base)->lock_path, queue_owner_lock(owner).text,
                          LIVENESS_PROGRAMS, alive, err);
}

/* ---- Marks ---- */

typedef struct {
    arena *pool;
    batchrun_slice *position;
} mark_wanted;

static bool take_mark(void *context, sqlite3_stmt *row)
{
    const mark_wanted *const wanted = context;
    *wanted->position = sql_column_blob(wanted->pool, row, 0);
    return false;
}

static bool load_mark(queue_storage *base, const char *producer, arena *pool,
                      batchrun_slice *position, error *err)
{
    *position = (batchrun_slice){0};
    return database_query(database_of(base), "SELECT position FROM marks WHERE producer = ?1",
                          SQL_VALUES(sql_text(producer)), take_mark, &(mark_wanted){pool, position},
                          err);
}

static bool save_mark(queue_storage *base, const char *producer, batchrun_slice position,
                      error *err)
{
    return database_run(database_of(base),
                        position.size ? "REPLACE INTO marks VALUES (?1, ?2)"
                                      : "DELETE FROM marks WHERE producer = ?1",
                        SQL_VALUES(sql_text(producer), sql_blob(position)), err);
}

/* ---- The file ---- */

/* A commit writes the file under its lock, so whoever wakes and begins finds the commit whole. */
static bool watch(queue_storage *base, int *descriptor, error *err)
{
    const char *const path = database_of(base)->path;
    *descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (*descriptor >= 0 && inotify_add_watch(*descriptor, path, IN_MODIFY) >= 0)
        return true;
    error_system(err, errno, "cannot watch %s", path);
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    return error_hint(err, "raise the sysctl fs.inotify.max_user_instances or max_user_watches");
}

static void close_file(queue_storage *base)
{
    sqlite_queues *const self = sqlite_queues_of(base);
    database_close(&self->db);
    buffer_free(&self->rows);
    arena_free(&self->pool);
    free(self);
}

static const queue_storage_operations operations = {
    .begin = begin,
    .end = end,
    .load_line = load_line,
    .save_line = save_line,
    .find = sqlite_queues_find,
    .scan = sqlite_queues_scan,
    .put = sqlite_queues_put,
    .erase = sqlite_queues_erase,
    .next_owner = next_owner,
    .leases = leases,
    .put_lease = put_lease,
    .is_alive = is_alive,
    .load_mark = load_mark,
    .save_mark = save_mark,
    .watch = watch,
    .close = close_file,
};

static bool open_file(database *db, const char *path, bool create, bool *exists, error *err)
{
    size_t version = 0;
    if (!create && access(path, F_OK))
        return errno == ENOENT || error_system(err, errno, "cannot use %s", path);
    if (!database_open(db, path, create, err) || !schema_version(db, &queue_schema, &version, err))
        return false;
    *exists = create || version;
    return !*exists || (database_script(db, SETTINGS, err) &&
                        (version == queue_schema.count || schema_migrate(db, &queue_schema, err)));
}

bool queue_storage_open(const char *state, bool create, queue_storage **storage, error *err)
{
    sqlite_queues *const self = memory_zeroed(1, sizeof *self);
    self->base.operations = &operations;
    char resolved[PATH_MAX]; /* every name of one state file must lead to the same queues */
    state = realpath(state, resolved) ? resolved : state;
    self->lock_path = arena_format(&self->pool, "%s" STATE_LOCK_SUFFIX, state);
    bool exists = false;
    const bool ok = open_file(&self->db, arena_format(&self->pool, "%s" STATE_QUEUES_SUFFIX, state),
                              create, &exists, err);
    *storage = ok && exists ? &self->base : NULL;
    if (!*storage)
        close_file(&self->base);
    return ok;
}

void queue_storage_close(queue_storage *storage)
{
    if (storage)
        storage->operations->close(storage);
}
