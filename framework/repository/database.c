#include "repository/database.h"

#include "base/clock.h"
#include "base/sqlite_checked.h"

#include <errno.h>
#include <string.h>

#define DEFAULT_PATIENCE (60 * SECOND)
#define SHORTEST_NAP (MILLISECOND / 4)
#define LONGEST_NAP (8 * MILLISECOND)

/* SQLite's own handler soon sleeps 100 ms at a time, and then starves beside a busy writer. The
 * clock's low digits keep processes that started together from waking together. */
int database_wait_for_lock(void *context, int earlier_calls)
{
    database *const db = context;
    const int64_t now = clock_steady();
    if (earlier_calls == 0)
        db->waiting_since = now;
    if (now - db->waiting_since >= db->patience)
        return 0;
    const int64_t nap = SHORTEST_NAP * (earlier_calls + INT64_C(1));
    const int64_t longest = nap < LONGEST_NAP ? nap : LONGEST_NAP;
    clock_sleep(longest / 2 + now % (longest / 2));
    return 1;
}

static bool has_moved(const database *db)
{
    int moved = 0;
    return db->opened &&
           sqlite3_file_control(db->handle, NULL, SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
           moved;
}

/* A failed COMMIT does not record its errno, so `last_errno` stands in. */
bool database_fail(database *db, int code, int last_errno, error *err)
{
    const int recorded = sqlite3_system_errno(db->handle);
    const int system_code = recorded ?: last_errno;
    if (has_moved(db)) {
        error_set(err, ERROR_FATAL, "%s was moved or deleted while in use", db->path);
        return error_hint(err, "put it back if you can, then run the same command again");
    }
    switch (code & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        error_set(err, ERROR_TRANSIENT, "%s is locked by another program", db->path);
        return error_hint(err, "end that program's transaction, then run the same command again");
    case SQLITE_FULL:
        return error_system(err, ENOSPC, "cannot write %s", db->path);
    case SQLITE_READONLY:
        error_set(err, ERROR_FATAL, "cannot write %s: it or its folder is read-only", db->path);
        return error_hint(err, "let this user write both, then run the same command again");
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        return error_system(err, system_code ?: EIO, "cannot use %s", db->path);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        db->damaged = true;
        error_set(err, ERROR_FATAL, "%s is damaged, or is not a SQLite database", db->path);
        return error_hint(err, "check the path, or restore the file from a backup");
    default:
        return error_set(err, ERROR_FATAL, "%s: %s", db->path, sqlite3_errmsg(db->handle));
    }
}

bool database_open(database *db, const char *path, bool create, error *err)
{
    *db = (database){.path = path, .patience = DEFAULT_PATIENCE};
    /* Even a reader opens for writing where it may, to roll back the commit of a killed process. */
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE |
                      (create ? SQLITE_OPEN_CREATE : 0);
    const int code = sqlite3_open_v2(path, &db->handle, flags, NULL);
    if (code != SQLITE_OK)
        return database_fail(db, code, errno, err);
    db->opened = true;
    sqlite3_busy_handler(db->handle, database_wait_for_lock, db);
    return true;
}

void database_close(database *db)
{
    /* Even a close that finds statements left has virtual tables finalize those that are theirs. */
    if (sqlite3_close(db->handle) != SQLITE_OK) {
        for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(db->handle, NULL));)
            sqlite3_finalize(statement);
        sqlite3_close(db->handle);
    }
    db->handle = NULL;
}

sql_value sql_integer(int64_t integer)
{
    return (sql_value){.type = SQLITE_INTEGER, .integer = integer};
}

sql_value sql_text(const char *text)
{
    return (sql_value){.type = SQLITE_TEXT, .bytes = {text, text ? strlen(text) : 0}};
}

sql_value sql_blob(batchrun_slice bytes)
{
    return (sql_value){.type = SQLITE_BLOB, .bytes = {bytes.size ? bytes.data : "", bytes.size}};
}

const char *sql_column_text(arena *pool, sqlite3_stmt *row, int column)
{
    const char *const text = checked_column_text(row, column);
    return text ? arena_text(pool, text) : NULL;
}

/* The connection's own list of statements is the cache. */
static int prepare(database *db, const char *sql, sqlite3_stmt **statement)
{
    for (*statement = NULL; (*statement = sqlite3_next_stmt(db->handle, *statement));)
        if (!sqlite3_stmt_busy(*statement) && strcmp(sqlite3_sql(*statement), sql) == 0)
            return SQLITE_OK;
    return sqlite3_prepare_v2(db->handle, sql, -1, statement, NULL);
}

static int bind_value(sqlite3_stmt *statement, int number, const sql_value *value)
{
    const batchrun_slice bytes = value->bytes;
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, number, value->integer);
    if (value->type == SQLITE_BLOB)
        return sqlite3_bind_blob64(statement, number, bytes.data, bytes.size, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, number, bytes.data, bytes.size, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static int bind_values(sqlite3_stmt *statement, sql_values values)
{
    const size_t wanted = (size_t)sqlite3_bind_parameter_count(statement);
    int code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < values.count && i < wanted; i++)
        code = bind_value(statement, (int)i + 1, &values.items[i]);
    return code;
}

static int visit_rows(sqlite3_stmt *statement, sql_row_visitor *visit, void *context)
{
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        if (visit && !visit(context, statement))
            return sqlite3_reset(statement);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

bool database_query(database *db, const char *sql, sql_values values, sql_row_visitor *visit,
                    void *context, error *err)
{
    errno = 0;
    sqlite3_stmt *statement = NULL;
    int code = prepare(db, sql, &statement);
    if (code != SQLITE_OK)
        return database_fail(db, code, errno, err);
    code = bind_values(statement, values);
    if (code == SQLITE_OK)
        code = visit_rows(statement, visit, context);
    const bool succeeded = code == SQLITE_OK || database_fail(db, code, errno, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return succeeded;
}

static bool run(database *db, const char *sql, error *err)
{
    return database_query(db, sql, SQL_NO_VALUES, NULL, NULL, err);
}

static bool take_integer(void *result, sqlite3_stmt *row)
{
    *(int64_t *)result = sqlite3_column_int64(row, 0);
    return false;
}

bool database_integer(database *db, const char *sql, sql_values values, int64_t *result, error *err)
{
    *result = 0;
    return database_query(db, sql, values, take_integer, result, err);
}

bool database_script(database *db, const char *sql, error *err)
{
    errno = 0;
    const int code = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);
    return code == SQLITE_OK || database_fail(db, code, errno, err);
}

bool database_begin_write(database *db, error *err)
{
    return run(db, "BEGIN IMMEDIATE", err);
}

bool database_begin_read(database *db, error *err)
{
    return run(db, "BEGIN", err);
}

bool database_end(database *db, bool succeeded, error *err)
{
    if (succeeded && run(db, "COMMIT", err))
        return true;
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
