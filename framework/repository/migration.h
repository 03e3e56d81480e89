/* Brings a database's tables up to date. Its version is the number of migrations that it has had.
 */
#pragma once

#include "repository/database.h"

typedef struct {
    int32_t application_id;
    const char *const *migrations; /* SQL scripts; once released, one is never changed or removed */
    size_t count;
    const char *name; /* on a server, where several lie side by side */
} database_schema;

/* Gives the version, which is 0 for an empty database, and changes nothing. A database of another
 * program or of a newer version is ERROR_USAGE. */
bool schema_version(database *db, const database_schema *schema, size_t *version, error *err);
/* Applies the missing migrations, all or none. Any number of processes may do so at once. */
bool schema_migrate(database *db, const database_schema *schema, error *err);

/* Returns false. `place` names the database. */
bool schema_refuse_newer(const char *place, int64_t version, size_t known, error *err);

/* The tables of the job repository. */
extern const database_schema state_schema;
