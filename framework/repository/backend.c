#include "repository/backend.h"

#include "base/memory.h"

#include <stdlib.h>

const char *row_text(arena *pool, const table_row *row, int column)
{
    const char *const text = row->text(row, column);
    return text ? arena_text(pool, text) : NULL;
}

batchrun_slice row_blob(arena *pool, const table_row *row, int column)
{
    const batchrun_slice bytes = row->blob(row, column);
    return (batchrun_slice){arena_copy(pool, bytes.data, bytes.size), bytes.size};
}

bool backend_query(backend *db, const char *sql, sql_values values, row_visitor *visit,
                   void *context, error *err)
{
    return db->operations->query(db, sql, values, visit, context, err);
}

bool backend_run(backend *db, const char *sql, sql_values values, error *err)
{
    return backend_query(db, sql, values, NULL, NULL, err);
}

static bool take_integer(void *result, const table_row *row)
{
    *(int64_t *)result = row_integer(row, 0);
    return false;
}

bool backend_integer(backend *db, const char *sql, sql_values values, int64_t *result, error *err)
{
    *result = 0;
    return backend_query(db, sql, values, take_integer, result, err);
}

typedef struct {
    arena *pool;
    const char **text;
    batchrun_slice *blob;
} copy_wanted;

static bool take_copy(void *context, const table_row *row)
{
    const copy_wanted *const wanted = context;
    if (wanted->text)
        *wanted->text = row_text(wanted->pool, row, 0);
    else
        *wanted->blob = row_blob(wanted->pool, row, 0);
    return false;
}

bool backend_text(backend *db, const char *sql, sql_values values, arena *pool, const char **result,
                  error *err)
{
    *result = NULL;
    return backend_query(db, sql, values, take_copy, &(copy_wanted){pool, .text = result}, err);
}

bool backend_blob(backend *db, const char *sql, sql_values values, arena *pool,
                  batchrun_slice *result, error *err)
{
    *result = (batchrun_slice){0};
    return backend_query(db, sql, values, take_copy, &(copy_wanted){pool, .blob = result}, err);
}

bool backend_begin_write(backend *db, error *err)
{
    return db->operations->begin(db, true, err);
}

bool backend_end(backend *db, bool succeeded, error *err)
{
    return db->operations->end(db, succeeded, err);
}

bool backend_recover(backend *db, batchrun_tries *tries, error *err)
{
    return db->operations->recover(db, tries, err);
}

bool backend_acquire(backend *db, const char *name, hold **taken, error *err)
{
    hold fresh = {.next = db->holds};
    bool acquired = false;
    const bool ok = db->operations->acquire(db, &fresh, name, &acquired, err);
    *taken = NULL;
    if (ok && acquired) {
        *taken = db->holds = memory_zeroed(1, sizeof fresh);
        **taken = fresh;
    }
    return ok;
}

hold *backend_find_hold(const backend *db, int64_t partition, int64_t token)
{
    hold *found = db->holds;
    while (found && (found->partition != partition || found->token != token))
        found = found->next;
    return found;
}

void backend_release(backend *db, hold *held)
{
    if (!held)
        return;
    hold **link = &db->holds;
    while (*link != held)
        link = &(*link)->next;
    *link = held->next;
    db->operations->release(db, held);
    free(held);
}

bool backend_probe(backend *db, const char *name, liveness_part part, bool *alive, error *err)
{
    return db->operations->probe(db, name, part, alive, err);
}

void backend_close(backend *db)
{
    if (!db)
        return;
    while (db->holds)
        backend_release(db, db->holds);
    db->operations->close(db);
}
