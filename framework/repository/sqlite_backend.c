#include "repository/sqlite_backend.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sqlite_checked.h"

#include <stdlib.h>
#include <unistd.h>

/* A holder's death changes nothing in the file, so no wait is longer than this. */
#define LONGEST_WAIT (200 * MILLISECOND)
/* A commit is noticed within this fraction of the time since the one before. */
#define NAPS_PER_SILENCE 128

typedef struct {
    table_row base;
    sqlite3_stmt *statement;
    row_visitor *visit;
    void *context;
} sqlite_row;

static sqlite3_stmt *statement_of(const table_row *row)
{
    return ((const sqlite_row *)row)->statement;
}

static int64_t read_integer(const table_row *row, int column)
{
    return sqlite3_column_int64(statement_of(row), column);
}

static const char *read_text(const table_row *row, int column)
{
    return checked_column_text(statement_of(row), column);
}

static batchrun_slice read_blob(const table_row *row, int column)
{
    const void *const data = checked_column_blob(statement_of(row), column);
    return (batchrun_slice){data, (size_t)sqlite3_column_bytes(statement_of(row), column)};
}

static bool pass_on(void *context, sqlite3_stmt *statement)
{
    sqlite_row *const row = context;
    row->statement = statement;
    return row->visit(row->context, &row->base);
}

static bool query(backend *base, const char *sql, sql_values values, row_visitor *visit,
                  void *context, error *err)
{
    sqlite_row row = {{read_integer, read_text, read_blob}, NULL, visit, context};
    return database_query(&sqlite_backend_of(base)->db, sql, values, visit ? pass_on : NULL, &row,
                          err);
}

static bool begin(backend *base, bool writing, error *err)
{
    database *const db = &sqlite_backend_of(base)->db;
    return writing ? database_begin_write(db, err) : database_begin_read(db, err);
}

static bool end(backend *base, bool succeeded, error *err)
{
    return database_end(&sqlite_backend_of(base)->db, succeeded, err);
}

/* A locked file has been waited for already. */
static bool recover(backend *base, batchrun_tries *tries, error *err)
{
    (void)base, (void)tries, (void)err;
    return false;
}

static bool acquire(backend *base, hold *fresh, const char *name, bool *acquired, error *err)
{
    const char *const path = sqlite_backend_of(base)->lock_path;
    fresh->run_descriptor = -1;
    const bool ok = liveness_acquire(path, name, LIVENESS_PROGRAMS, &fresh->descriptor, err) &&
                    (fresh->descriptor < 0 ||
                     liveness_acquire(path, name, LIVENESS_RUN, &fresh->run_descriptor, err));
    *acquired = fresh->run_descriptor >= 0;
    if (!*acquired && fresh->descriptor >= 0)
        close(fresh->descriptor);
    return ok;
}

static bool add_name(backend *base, hold *held, const char *name, error *err)
{
    (void)base;
    return liveness_add(held->descriptor, name, LIVENESS_PROGRAMS, err);
}

static void release(backend *base, hold *held)
{
    (void)base;
    close(held->run_descriptor);
    close(held->descriptor);
}

static bool probe(backend *base, const char *name, liveness_part part, bool *alive, error *err)
{
    return liveness_probe(sqlite_backend_of(base)->lock_path, name, part, alive, err);
}

/* A kernel lock does not run out. */
static bool renew(backend *base, error *err)
{
    (void)base, (void)err;
    return true;
}

/* The file's header counts its commits. Reading that takes no lock, so it holds up no writer. */
static uint32_t commit_count(const database *db)
{
    enum { COUNTER_OFFSET = 24 };
    sqlite3_file *file = NULL;
    uint32_t count = 0;
    if (sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file) ==
            SQLITE_OK &&
        file->pMethods)
        file->pMethods->xRead(file, &count, sizeof count, COUNTER_OFFSET);
    return count;
}

static backend_news news(backend *base)
{
    sqlite_backend *const self = sqlite_backend_of(base);
    const int64_t now = clock_steady();
    const uint32_t commits = commit_count(&self->db);
    if (commits != self->commits_seen)
        self->seen_at = now;
    self->commits_seen = commits;
    return (backend_news){(uint64_t)(now / LONGEST_WAIT) << 32 | commits, -1,
                          MILLISECOND + (now - self->seen_at) / NAPS_PER_SILENCE};
}

static void close_file(backend *base)
{
    sqlite_backend *const self = sqlite_backend_of(base);
    database_close(&self->db);
    arena_free(&self->pool);
    free(self);
}

static const backend_operations operations = {
    query, begin, end, recover, acquire, add_name, release, probe, renew, news, close_file,
};

sqlite_backend *sqlite_backend_new(void)
{
    sqlite_backend *const self = memory_zeroed(1, sizeof *self);
    self->base = (backend){&operations, .empty = true};
    return self;
}

/* The version comes first: setting the journal mode could change another program's database. */
bool sqlite_backend_open(sqlite_backend *self, const char *path, const database_schema *schema,
                         const char *settings, bool writing, error *err)
{
    size_t version = 0;
    if (!database_open(&self->db, arena_text(&self->pool, path), writing, err) ||
        !schema_version(&self->db, schema, &version, err))
        return false;
    self->base.empty = version == 0 && !writing;
    return self->base.empty ||
           (database_script(&self->db, settings, err) &&
            (version == schema->count || schema_migrate(&self->db, schema, err)));
}
