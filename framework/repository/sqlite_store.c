/* Opens and closes the state file. */

#include "repository/sqlite_store.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "repository/migration.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A rollback journal, because several processes write here: SQLite before 3.51.3 can lose their
 * commits from a write-ahead log, which also fails on network file systems. Keeping the journal
 * between commits saves making and removing a file for each. */
#define DURABILITY "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL"

static void close_store(repository *base)
{
    sqlite_store *const store = sqlite_store_of(base);
    database_close(&store->db);
    while (store->leases)
        sqlite_store_release(store, store->leases->token);
    arena_free(&store->pool);
    free(store);
}

static const repository_operations operations = {
    .claim = sqlite_store_claim,
    .load_steps = sqlite_store_load_steps,
    .checkpoint = sqlite_store_checkpoint,
    .complete = sqlite_store_complete,
    .executions = sqlite_store_executions,
    .carried = sqlite_store_carried,
    .mark_running = sqlite_store_mark_running,
    .stop_requested = sqlite_store_stop_requested,
    .request_stop = sqlite_store_request_stop,
    .purge = sqlite_store_purge,
    .load_note = sqlite_store_load_note,
    .save_note = sqlite_store_save_note,
    .schedules = sqlite_store_schedules,
    .change_schedules = sqlite_store_change_schedules,
    .plan_partitions = sqlite_store_plan_partitions,
    .open_partitions = sqlite_store_open_partitions,
    .list_partitions = sqlite_store_list_partitions,
    .take_partition = sqlite_store_take_partition,
    .leave_partition = sqlite_store_leave_partition,
    .close = close_store,
};

static bool refuse_damaged(const char *path, error *err)
{
    error_set(err, ERROR_USAGE, "the state file %s is damaged, or is some other kind of file",
              path);
    return error_hint(err, "check the path, or restore the file from a backup; if you move it "
                           "away, history is lost and unfinished jobs start over");
}

bool sqlite_store_refuse(const sqlite_store *store, error *err)
{
    return store->db.damaged && refuse_damaged(store->db.path, err);
}

static bool find_file(const char *path, bool *exists, error *err)
{
    struct stat found;
    *exists = stat(path, &found) == 0;
    if (!*exists)
        return errno == ENOENT || error_system(err, errno, "cannot use the state file %s", path);
    if (S_ISREG(found.st_mode)) /* SQLite would take a single byte for an empty database. */
        return found.st_size != 1 || refuse_damaged(path, err);
    error_set(err, ERROR_USAGE, "the state file %s is not a regular file", path);
    return error_hint(err, "name a file, such as .batchrun/state.db");
}

/* SQLite resolves symbolic links, so every name of one state file leads to one lock file. */
static void name_own_files(sqlite_store *store)
{
    const char *const path = arena_text(&store->pool, sqlite3_db_filename(store->db.handle, NULL));
    const char **const files = ARENA_NEW(&store->pool, const char *, 5);
    files[0] = path;
    files[1] = arena_format(&store->pool, "%s-journal", path);
    files[2] = store->lock_path = arena_format(&store->pool, "%s" STATE_LOCK_SUFFIX, path);
    files[3] = arena_format(&store->pool, "%s" STATE_QUEUES_SUFFIX, path);
    files[4] = arena_format(&store->pool, "%s-journal", files[3]);
    store->base.own_files = (batchrun_list){files, 5};
}

/* The version comes first: setting the journal mode could change another program's database. */
static bool prepare_tables(sqlite_store *store, bool writing, error *err)
{
    size_t version = 0;
    if (!schema_version(&store->db, &state_schema, &version, err))
        return false;
    store->empty = version == 0 && !writing;
    return store->empty ||
           (database_script(&store->db, DURABILITY, err) &&
            (version == state_schema.count || schema_migrate(&store->db, &state_schema, err)));
}

static bool open_file(sqlite_store *store, const char *path, bool writing, error *err)
{
    bool exists = false;
    if (!find_file(path, &exists, err))
        return false;
    store->empty = !exists && !writing;
    if (store->empty)
        return true;
    if ((!exists && !folder_make(store->base.folder, 0777, err)) ||
        !database_open(&store->db, path, writing, err))
        return false;
    name_own_files(store);
    return prepare_tables(store, writing, err);
}

repository *repository_open(const char *location, repository_access access, error *err)
{
    sqlite_store *const store = memory_zeroed(1, sizeof *store);
    store->base.operations = &operations;
    pthread_mutex_init(&store->base.lock, NULL);
    store->base.folder = path_folder(&store->pool, location);
    store->base.location = arena_text(&store->pool, location);
    if (open_file(store, store->base.location, access == REPOSITORY_WRITE, err))
        return &store->base;
    sqlite_store_refuse(store, err);
    close_store(&store->base);
    return NULL;
}
