/* A SQLite file as a backend. Liveness comes from kernel locks: see liveness.h. */
#pragma once

#include "repository/backend.h"
#include "repository/migration.h"

typedef struct {
    backend base;
    arena pool;
    database db;
    const char *lock_path; /* to be set before anything is held or probed */
    uint32_t commits_seen; /* by the last look for news */
    int64_t seen_at;
} sqlite_backend;

static inline sqlite_backend *sqlite_backend_of(backend *base)
{
    return (sqlite_backend *)base;
}

/* It is empty until it is opened. */
sqlite_backend *sqlite_backend_new(void);
/* `settings` are run once the file is known to be ours. Unless `writing`, a file without tables
 * stays so. */
bool sqlite_backend_open(sqlite_backend *self, const char *path, const database_schema *schema,
                         const char *settings, bool writing, error *err);
