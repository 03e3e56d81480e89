#include "components/expression/sql_connection.h"

#include "base/sqlite_checked.h"
#include "components/expression/sql_functions.h"
#include "components/expression/sql_regexp.h"

#include <string.h>
#include <sys/stat.h>

bool sql_connection_open(const batchrun_run *run, database *db, const char *path, bool create,
                         error *err)
{
    if (!database_open(db, path, create, err))
        return false;
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return (sql_regexp_register(db->handle) == SQLITE_OK &&
            sql_functions_register(db->handle, run->functions) == SQLITE_OK) ||
           error_set(err, ERROR_FATAL, "%s: %s", path, sqlite3_errmsg(db->handle));
}

const char *sql_connection_blame_schema(arena *pool, sqlite3 *handle, const char *message)
{
    static const char complaint[] = "no such column: ";
    const char *name = strstr(message, complaint);
    if (!name)
        return NULL;
    name += strlen(complaint);
    name += *name == '"'; /* since 3.41 it keeps its quotes, and advice follows */
    name = arena_copy(pool, name, strcspn(name, "\""));
    char *const sql = checked_mprintf("SELECT type, name FROM main.sqlite_master WHERE type IN "
                                      "('view', 'trigger') AND instr(sql, '\"%q\"')",
                                      name);
    sqlite3_stmt *owner = NULL;
    const char *hint = NULL;
    if (sqlite3_prepare_v2(handle, sql, -1, &owner, NULL) == SQLITE_OK &&
        sqlite3_step(owner) == SQLITE_ROW)
        hint = arena_format(pool, "the %s %s has \"%s\"; if that is text, put it in single quotes",
                            checked_column_text(owner, 0), checked_column_text(owner, 1), name);
    sqlite3_finalize(owner);
    sqlite3_free(sql);
    return hint;
}

bool sql_connection_declare(batchrun_context *context, const char *path, sql_use use)
{
    arena pool = {0};
    struct stat file;
    const char *const key = stat(path, &file) == 0
                                ? arena_format(&pool, "uses of database %ju:%ju",
                                               (uintmax_t)file.st_dev, (uintmax_t)file.st_ino)
                                : arena_format(&pool, "uses of database %s", path);
    unsigned *const uses = context->host->share(context, key, sizeof *uses);
    arena_free(&pool);
    *uses |= use;
    return *uses != (SQL_USE_LOOKUP | SQL_USE_WRITE) ||
           context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "put the subquery in the writer's `sql`, or copy the table to "
                               "another file in an earlier step",
                               "this step writes to %s, so it cannot also be the step's lookup",
                               path);
}
