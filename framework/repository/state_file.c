/* Opens the state file. */

#include "base/file.h"

#include "base/path.h"
#include "repository/sqlite_backend.h"
#include "repository/store.h"

#include <errno.h>

#include <sys/stat.h>

/* A rollback journal, because several processes write here: SQLite before 3.51.3 can lose their
 * commits from a write-ahead log, which also fails on network file systems. Keeping the journal
 * between commits saves making and removing a file for each. */
#define DURABILITY "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL"

static bool refuse_damaged(const char *path, error *err)
{
    error_set(err, ERROR_USAGE, "the state file %s is damaged, or is some other kind of file",
              path);
    return error_hint(err, "check the path, or restore the file from a backup; if you move it "
                           "away, history is lost and unfinished jobs start over");
}

bool store_refuse(const repository *store, error *err)
{
    const database *const db = store->shared ? NULL : &sqlite_backend_of(store->db)->db;
    return db && db->damaged && refuse_damaged(db->path, err);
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
static void name_own_files(repository *store, sqlite_backend *file)
{
    const char *const path = arena_text(&store->pool, sqlite3_db_filename(file->db.handle, NULL));
    const char **const files = ARENA_NEW(&store->pool, const char *, 5);
    files[0] = path;
    files[1] = arena_format(&store->pool, "%s-journal", path);
    files[2] = file->lock_path = arena_format(&store->pool, "%s" STATE_LOCK_SUFFIX, path);
    files[3] = arena_format(&store->pool, "%s" STATE_QUEUES_SUFFIX, path);
    files[4] = arena_format(&store->pool, "%s-journal", files[3]);
    store->own_files = (batchrun_list){files, 5};
    store->location = path;
    file->base.takeover_hint =
        arena_format(&store->pool, "never remove %s while a job runs", file->lock_path);
}

static bool open_file(repository *store, const char *path, bool writing, error *err)
{
    sqlite_backend *const file = sqlite_backend_of(store->db);
    bool exists = false;
    if (!find_file(path, &exists, err))
        return false;
    if (!exists && !writing)
        return true;
    if ((!exists && !folder_make(store->folder, 0777, err)) ||
        !sqlite_backend_open(file, path, &state_schema, DURABILITY, writing, err))
        return false;
    name_own_files(store, file);
    return true;
}

repository *repository_open(const char *location, repository_access access, error *err)
{
    repository *const store = store_new(&sqlite_backend_new()->base);
    store->folder = path_folder(&store->pool, location);
    store->location = arena_text(&store->pool, location);
    if (open_file(store, location, access == REPOSITORY_WRITE, err))
        return store;
    store_refuse(store, err);
    repository_close(store);
    return NULL;
}
