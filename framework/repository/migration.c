#include "repository/migration.h"

#include <inttypes.h>
#include <stdio.h>

static bool refuse_foreign(const database *db, error *err)
{
    error_set(err, ERROR_USAGE, "%s is a database of another program, not a state file", db->path);
    return error_hint(err, "name another file with --state, or with `state:` in the job file");
}

bool schema_refuse_newer(const char *place, int64_t version, size_t known, error *err)
{
    error_set(err, ERROR_USAGE,
              "%s was written by a newer batchrun: its format is %" PRId64
              ", and this one knows formats up to %zu",
              place, version, known);
    return error_hint(err, "upgrade batchrun, or name another state file with --state");
}

/* Needs an open transaction, so that its reads agree with each other. */
static bool read_version(database *db, const database_schema *schema, size_t *version, error *err)
{
    int64_t application = 0;
    int64_t found = 0;
    int64_t used = 0;
    if (!database_integer(db, "PRAGMA application_id", SQL_NO_VALUES, &application, err) ||
        !database_integer(db, "PRAGMA user_version", SQL_NO_VALUES, &found, err) ||
        (application == 0 &&
         !database_integer(db, "SELECT 1 FROM sqlite_schema", SQL_NO_VALUES, &used, err)))
        return false;
    const bool empty = application == 0 && found == 0 && !used;
    if (!empty && (application != schema->application_id || found < 1))
        return refuse_foreign(db, err);
    *version = (size_t)found;
    return *version <= schema->count || schema_refuse_newer(db->path, found, schema->count, err);
}

bool schema_version(database *db, const database_schema *schema, size_t *version, error *err)
{
    return database_begin_read(db, err) &&
           database_end(db, read_version(db, schema, version, err), err);
}

static bool apply_missing(database *db, const database_schema *schema, error *err)
{
    size_t version = 0;
    if (!read_version(db, schema, &version, err))
        return false;
    if (version == schema->count)
        return true;
    for (; version < schema->count; version++)
        if (!database_script(db, schema->migrations[version], err))
            return false;
    char stamp[96];
    (void)snprintf(stamp, sizeof stamp,
                   "PRAGMA application_id = %" PRId32 "; PRAGMA user_version = %zu",
                   schema->application_id, version);
    return database_script(db, stamp, err);
}

bool schema_migrate(database *db, const database_schema *schema, error *err)
{
    return database_begin_write(db, err) && database_end(db, apply_missing(db, schema, err), err);
}
