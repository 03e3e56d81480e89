#include "components/expression/sql_connection.h"

#include "components/expression/sql_functions.h"
#include "components/expression/sql_regexp.h"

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
