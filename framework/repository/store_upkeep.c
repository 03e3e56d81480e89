/* What is done to a job's records without a claim: ask it to stop, drop its history, and keep its
 * notes. */

#include "repository/store.h"

#include <inttypes.h>
#include <stdio.h>

bool store_request_stop(repository *store, int64_t execution, error *err)
{
    return backend_run(store->db, "UPDATE executions SET stop = 1 WHERE id = ?1",
                       SQL_VALUES(sql_integer(execution)), err);
}

/* The newest success of each job stays, since `status --max-age` asks for it. */
#define CHOOSE_OLD(condition)                                                                      \
    "SELECT i.id FROM executions AS e CROSS JOIN instances AS i"                                   \
    " WHERE i.id = e.instance AND i.last_execution = e.id AND e.file = ?1" condition               \
    " AND NOT " SQL_UNFINISHED " AND e.ended < ?3"                                                 \
    " AND e.id != coalesce((SELECT max(id) FROM executions"                                        \
    "  WHERE file = e.file AND job = e.job AND status = 'COMPLETED'), 0) LIMIT 2000"

/* `retention` purges in every run, so the search ends at the first execution that is too young. */
#define OF_ONE_JOB                                                                                 \
    " AND e.job = ?2 AND e.id < coalesce((SELECT id FROM executions"                               \
    "  WHERE file = ?1 AND job = ?2 AND started >= ?3 ORDER BY id LIMIT 1), 9223372036854775807)"

#define IS_CHOSEN " IN (SELECT value FROM json_each(?1))"

typedef struct {
    buffer list; /* a JSON array, but for its end */
    uint64_t count;
} chosen_instances;

static bool add_chosen(void *context, const table_row *row)
{
    chosen_instances *const chosen = context;
    char text[24];
    (void)snprintf(text, sizeof text, "%c%" PRId64, chosen->count++ ? ',' : '[',
                   row_integer(row, 0));
    buffer_add_text(&chosen->list, text);
    return true;
}

static bool drop_instances(backend *db, buffer *list, error *err)
{
    buffer_add(list, "]", sizeof "]");
    const sql_values values = SQL_VALUES(sql_text(list->data));
    return backend_run(db,
                       "DELETE FROM steps WHERE execution IN"
                       " (SELECT id FROM executions WHERE instance" IS_CHOSEN ")",
                       values, err) &&
           backend_run(db, "DELETE FROM executions WHERE instance" IS_CHOSEN, values, err) &&
           backend_run(db, "DELETE FROM instances WHERE id" IS_CHOSEN, values, err);
}

/* A few at a time, so that running jobs can commit in between. */
static bool purge_some(backend *db, const char *choose, sql_values values, uint64_t *dropped,
                       error *err)
{
    if (!backend_begin_write(db, err))
        return false;
    chosen_instances chosen = {0};
    const bool ok = backend_query(db, choose, values, add_chosen, &chosen, err) &&
                    (!chosen.count || drop_instances(db, &chosen.list, err));
    buffer_free(&chosen.list);
    *dropped = chosen.count;
    return backend_end(db, ok, err);
}

bool store_purge(repository *store, const char *file, const char *job, int64_t before,
                 uint64_t *instances, error *err)
{
    for (uint64_t dropped = !store->db->empty; dropped; *instances += dropped)
        if (!purge_some(store->db, job ? CHOOSE_OLD(OF_ONE_JOB) : CHOOSE_OLD(""),
                        SQL_VALUES(sql_text(file), sql_text(job), sql_integer(before)), &dropped,
                        err))
            return false;
    return true;
}

bool store_load_note(repository *store, note_key key, arena *pool, batchrun_slice *note, error *err)
{
    return backend_blob(
        store->db, "SELECT note FROM notes WHERE file = ?1 AND job = ?2 AND subject = ?3",
        SQL_VALUES(sql_text(key.file), sql_text(key.job), sql_text(key.subject)), pool, note, err);
}

bool store_save_note(repository *store, note_key key, batchrun_slice note, error *err)
{
    return backend_run(
        store->db,
        note.size ? "INSERT INTO notes VALUES (?1, ?2, ?3, ?4)"
                    " ON CONFLICT (file, job, subject) DO UPDATE SET note = ?4"
                  : "DELETE FROM notes WHERE file = ?1 AND job = ?2 AND subject = ?3",
        SQL_VALUES(sql_text(key.file), sql_text(key.job), sql_text(key.subject), sql_blob(note)),
        err);
}
