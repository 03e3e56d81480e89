#include "components/sqlite/connection.h"

#include "base/file.h"
#include "base/path.h"
#include "base/sqlite_checked.h"
#include "components/expression/sql_connection.h"
#include "components/failure.h"
#include "io/paths.h"
#include "repository/migration.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { CACHE_KIB = 8192, NEW_PAGE_SIZE = 16384, STEPS_BETWEEN_POLLS = 20000 };

bool connection_check(batchrun_context *context)
{
    database_options *const options = context->state;
    const char *const path = options->path ?: "/";
    if (strcmp(path, "-") == 0)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, "name a file",
                                   "a database cannot be standard input or output");
    arena pool = {0};
    const char *const key = arena_format(&pool, "sqlite:%s", paths_canonical(&pool, path));
    connection *const link = context->host->share(context, key, sizeof *link);
    arena_free(&pool);
    if (!link->db.path) {
        link->db.path = path;
        pthread_mutex_init(&link->lock, NULL);
    }
    options->shared = link;
    return true;
}

connection *connection_enter(batchrun_context *context)
{
    const database_options *const options = context->state;
    connection *const link = options->shared;
    pthread_mutex_lock(&link->lock);
    link->caller = context;
    link->db.patience = options->lock_timeout;
    return link;
}

bool connection_leave(connection *link, bool succeeded)
{
    link->interruptible = link->blocked = false;
    pthread_mutex_unlock(&link->lock);
    return succeeded;
}

/* Not database_close, which would also finalize the statements that belong to virtual tables. */
void connection_close(connection *link)
{
    sqlite3_close_v2(link->db.handle);
    link->db = (database){.path = link->db.path};
    link->writing = link->lost = false;
}

void connection_retain(batchrun_context *context)
{
    connection *const link = connection_enter(context);
    link->users++;
    connection_leave(link, true);
}

void connection_release(batchrun_context *context)
{
    connection *const link = connection_enter(context);
    if (--link->users == 0)
        connection_close(link);
    connection_leave(link, true);
}

static bool is_stopping(const connection *link)
{
    return link->caller->host->stopping(link->caller);
}

static int wait_unless_stopping(void *argument, int earlier_calls)
{
    connection *const link = argument;
    link->blocked =
        link->blocked || is_stopping(link) || !database_wait_for_lock(&link->db, earlier_calls);
    return !link->blocked;
}

static int should_interrupt(void *argument)
{
    const connection *const link = argument;
    return link->interruptible && (link->blocked || is_stopping(link));
}

static bool fail_with(connection *link, int code, const char *hint)
{
    const int last_errno = errno;
    error err = {0};
    database_fail(&link->db, code == SQLITE_INTERRUPT ? SQLITE_BUSY : code, last_errno, &err);
    arena pool = {0};
    if (code == SQLITE_ERROR)
        hint = sql_connection_blame_schema(&pool, link->db.handle, err.message) ?: hint;
    if (err.class == ERROR_TRANSIENT && is_stopping(link))
        error_stopped(&err);
    else if (hint && !*err.hint)
        error_hint(&err, "%s", hint);
    arena_free(&pool);
    link->lost = link->lost || (link->writing && sqlite3_get_autocommit(link->db.handle));
    return component_fail(link->caller, &err);
}

bool connection_fail(connection *link, const char *hint)
{
    return fail_with(link, sqlite3_extended_errcode(link->db.handle), hint);
}

bool connection_require_unblocked(connection *link)
{
    return !link->blocked || fail_with(link, SQLITE_BUSY, NULL);
}

bool connection_run(connection *link, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const sql = checked_vmprintf(format, arguments);
    va_end(arguments);
    const bool ran = sqlite3_exec(link->db.handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
                     connection_fail(link, NULL);
    sqlite3_free(sql);
    return ran;
}

static sqlite3_stmt *prepare_list(connection *link, const char *hint, const char *format,
                                  va_list arguments)
{
    char *const sql = checked_vmprintf(format, arguments);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(link->db.handle, sql, -1, &statement, NULL) != SQLITE_OK)
        connection_fail(link, hint);
    sqlite3_free(sql);
    return statement;
}

sqlite3_stmt *connection_prepare(connection *link, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *const statement = prepare_list(link, hint, format, arguments);
    va_end(arguments);
    return statement;
}

bool connection_finish(connection *link, sqlite3_stmt *statement, int code)
{
    const bool ran = code == SQLITE_ROW || code == SQLITE_DONE || connection_fail(link, NULL);
    sqlite3_finalize(statement);
    return ran;
}

bool connection_integer(connection *link, int64_t *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sqlite3_stmt *const statement = prepare_list(link, NULL, format, arguments);
    va_end(arguments);
    *result = 0;
    if (!statement)
        return false;
    const int code = sqlite3_step(statement);
    if (code == SQLITE_ROW)
        *result = sqlite3_column_int64(statement, 0);
    return connection_finish(link, statement, code);
}

bool connection_has_table(connection *link, const char *name, bool *found)
{
    int64_t count = 0;
    const bool ran = connection_integer(link, &count,
                                        "SELECT count(*) FROM main.sqlite_master WHERE type IN "
                                        "('table', 'view') AND name = %Q COLLATE NOCASE",
                                        name);
    *found = count > 0;
    return ran;
}

bool connection_file_exists(const connection *link)
{
    return link->db.opened || access(link->db.path, F_OK) == 0 ||
           (errno != ENOENT && errno != ENOTDIR);
}

static bool make_folder_of(const char *path, error *err)
{
    arena pool = {0};
    const bool made = folder_make(path_folder(&pool, path), 0777, err);
    arena_free(&pool);
    return made;
}

static bool refuse_state_file(connection *link)
{
    int64_t application = 0;
    return connection_integer(link, &application, "PRAGMA application_id") &&
           (application != state_schema.application_id ||
            link->caller->host->fail(link->caller, BATCHRUN_FATAL,
                                     "keep your own tables in another file",
                                     "%s is a state file of batchrun", link->db.path));
}

/* A new page size would also be taken up by a later VACUUM, so only an empty database gets one.
 * EXTRA is FULL and a sync of the folder, without which a power cut could bring the journal back
 * and undo a commit. */
static bool configure(connection *link)
{
    sqlite3_busy_handler(link->db.handle, wait_unless_stopping, link);
    sqlite3_progress_handler(link->db.handle, STEPS_BETWEEN_POLLS, should_interrupt, link);
    int64_t pages = 0;
    return connection_integer(link, &pages, "PRAGMA page_count") &&
           (pages || connection_run(link, "PRAGMA page_size = %d", NEW_PAGE_SIZE)) &&
           connection_run(link,
                          "PRAGMA cache_size = -%d; PRAGMA synchronous = EXTRA;"
                          "PRAGMA foreign_keys = ON",
                          CACHE_KIB) &&
           refuse_state_file(link);
}

bool connection_open(connection *link, bool create)
{
    if (link->db.opened)
        return true;
    const char *const path = link->db.path;
    const int64_t patience = link->db.patience;
    error err = {0};
    const bool opened = ((!create || make_folder_of(path, &err)) &&
                         sql_connection_open(link->caller->run, &link->db, path, create, &err)) ||
                        component_fail(link->caller, &err);
    link->db.patience = patience;
    if (opened && configure(link))
        return true;
    connection_close(link);
    return false;
}

static bool require_transaction_whole(connection *link)
{
    link->lost = link->lost || (link->writing && sqlite3_get_autocommit(link->db.handle));
    return !link->lost ||
           link->caller->host->fail(link->caller, BATCHRUN_FATAL, "run the same command to resume",
                                    "%s: the changes since the last checkpoint were rolled back",
                                    link->db.path);
}

bool connection_begin(connection *link)
{
    if (!connection_open(link, true) || !require_transaction_whole(link))
        return false;
    link->writing = link->writing || connection_run(link, "BEGIN IMMEDIATE");
    return link->writing;
}

bool connection_commit(connection *link)
{
    if (!require_transaction_whole(link))
        return false;
    if (link->writing && sqlite3_exec(link->db.handle, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
        return connection_fail(link, "a row would be left without the row that it refers to; "
                                     "nothing since the last checkpoint was committed");
    link->writing = false;
    return true;
}

void connection_roll_back(connection *link)
{
    link->interruptible = false;
    if (link->db.opened && !sqlite3_get_autocommit(link->db.handle))
        sqlite3_exec(link->db.handle, "ROLLBACK", NULL, NULL, NULL);
    link->writing = link->lost = false;
}

bool connection_savepoint(connection *link)
{
    return connection_run(link, "SAVEPOINT batchrun");
}

bool connection_end_savepoint(connection *link, bool kept)
{
    if (link->lost)
        return !kept || require_transaction_whole(link);
    if (connection_run(link, kept ? "RELEASE batchrun" : "ROLLBACK TO batchrun; RELEASE batchrun"))
        return true;
    link->lost = true;
    return false;
}
