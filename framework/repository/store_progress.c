/* What the holder of a claim reads and writes: checkpoints, and the execution's end. */

#include "base/clock.h"
#include "repository/encoding.h"
#include "repository/store.h"

#include <inttypes.h>

typedef struct {
    arena *pool;
    buffer records;
} step_list;

step_counters store_counters(const table_row *row, int first_column)
{
    return (step_counters){
        .read = (uint64_t)row_integer(row, first_column),
        .filtered = (uint64_t)row_integer(row, first_column + 1),
        .skipped = (uint64_t)row_integer(row, first_column + 2),
        .written = (uint64_t)row_integer(row, first_column + 3),
    };
}

step_details store_details(arena *pool, const table_row *row, int first_column)
{
    return (step_details){
        .bytes_done = (uint64_t)row_integer(row, first_column),
        .bytes_total = (uint64_t)row_integer(row, first_column + 1),
        .rejects = row_text(pool, row, first_column + 2),
    };
}

static bool take_step(void *context, const table_row *row)
{
    step_list *const list = context;
    const step_record record = {
        .name = row_text(list->pool, row, 0),
        .status = run_status_parse(row->text(row, 1)),
        .checkpoint = row_blob(list->pool, row, 2),
        .counters = store_counters(row, 3),
        .results = results_unpack(list->pool, row_blob(list->pool, row, 7)),
        .route = row_text(list->pool, row, 8),
        .starts = row_integer(row, 9),
        .details = store_details(list->pool, row, 10),
    };
    buffer_add(&list->records, &record, sizeof record);
    return true;
}

bool store_load_steps(repository *store, const claim *held, arena *pool, step_record **steps,
                      size_t *count, error *err)
{
    step_list list = {.pool = pool};
    const bool loaded =
        backend_query(store->db,
                      "SELECT name, status, checkpoint, read, filtered, skipped, written,"
                      " results, route, starts, bytes_done, bytes_total, rejects"
                      " FROM steps WHERE execution = ?1 ORDER BY id",
                      SQL_VALUES(sql_integer(held->token)), take_step, &list, err);
    *steps = (void *)arena_copy(pool, list.records.data, list.records.size);
    *count = list.records.size / sizeof **steps;
    buffer_free(&list.records);
    return loaded || store_refuse(store, err);
}

bool store_check_token(repository *store, const claim *held, error *err)
{
    static const char sql[] =
        "SELECT last_execution FROM instances"
        " WHERE id = ?1 AND status = 'STARTED'" SQL_ON_SERVER("FOR NO KEY UPDATE");
    int64_t current = 0;
    if (!backend_integer(store->db, sql, SQL_VALUES(sql_integer(held->instance)), &current, err))
        return false;
    if (current == held->token && backend_find_hold(store->db, 0, held->token))
        return true;
    error_set(err, ERROR_FATAL, "execution %" PRId64 " no longer holds instance %" PRId64,
              held->token, held->instance);
    return error_hint(err, "another run took it over; %s", store->db->takeover_hint);
}

#define STAYS_COMPLETED "steps.status = ?3 AND ?3 = 'COMPLETED'"

static bool save_step(repository *store, const claim *held, const step_record *step, error *err)
{
    static const char forget[] = "DELETE FROM steps WHERE execution = ?1 AND name = ?2";
    /* A completed step that is saved again keeps its times. */
    /* clang-format off */
    static const char save[] =
        "INSERT INTO steps (execution, name, status, read, filtered, skipped, written,"
        " checkpoint, started, ended, results, route, starts, bytes_done, bytes_total, rejects,"
        " cpu_time, peak_memory) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, nullif(?9, 0),"
        " nullif(?10, 0), ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)"
        " ON CONFLICT (execution, name) DO UPDATE SET results = ?11,"
        " route = ?12, starts = ?13, bytes_done = ?14, bytes_total = ?15, rejects = ?16,"
        " cpu_time = " SQL_GREATER("steps.cpu_time", "?17") ","
        " peak_memory = " SQL_GREATER("steps.peak_memory", "?18") ","
        " status = ?3, read = ?4, filtered = ?5, skipped = ?6, written = ?7, checkpoint = ?8,"
        " started = coalesce(steps.started, " SQL_IF(STAYS_COMPLETED, "NULL", "excluded.started") "),"
        " ended = " SQL_IF(STAYS_COMPLETED, "steps.ended", "excluded.ended");
    /* clang-format on */
    const bool ended = step->status != STATUS_STARTED;
    const step_counters *const counters = &step->counters;
    buffer results = {0};
    results_pack(&results, step->results);
    const bool saved = backend_run(
        store->db, step->status == STATUS_PENDING ? forget : save,
        SQL_VALUES(sql_integer(held->token), sql_text(step->name),
                   sql_text(run_status_name(step->status)), sql_integer((int64_t)counters->read),
                   sql_integer((int64_t)counters->filtered),
                   sql_integer((int64_t)counters->skipped), sql_integer((int64_t)counters->written),
                   sql_blob(step->checkpoint), sql_integer(step->started),
                   sql_integer(ended ? clock_wall() : 0), sql_blob(buffer_slice(&results)),
                   sql_text(step->route), sql_integer(step->starts),
                   sql_integer((int64_t)step->details.bytes_done),
                   sql_integer((int64_t)step->details.bytes_total), sql_text(step->details.rejects),
                   sql_integer(step->used.cpu_time), sql_integer((int64_t)step->used.peak_memory)),
        err);
    buffer_free(&results);
    return saved;
}

#define REPLACING_CARRIED                                                                          \
    " ON CONFLICT (instance, file, job, step, scope) DO UPDATE SET value = excluded.value"

static bool save_carried(repository *store, const claim *held, const step_record *step, error *err)
{
    bool saved = step->status != STATUS_PENDING ||
                 backend_run(store->db, "DELETE FROM carried WHERE instance = ?1 AND step = ?2",
                             SQL_VALUES(sql_integer(held->instance), sql_text(step->name)), err);
    for (size_t i = 0; saved && step->status == STATUS_COMPLETED && i < step->results.count; i++) {
        const step_result *const result = &step->results.items[i];
        saved = !*result->scope ||
                backend_run(store->db,
                            "INSERT INTO carried SELECT id, file, job, ?2, ?3, ?4"
                            " FROM instances WHERE id = ?1" REPLACING_CARRIED,
                            SQL_VALUES(sql_integer(held->instance), sql_text(step->name),
                                       sql_text(result->scope), sql_text(result->value)),
                            err);
    }
    return saved;
}

bool store_carried(repository *store, const claim *held, const char *step, const char *scope,
                   arena *pool, const char **value, error *err)
{
    return backend_text(store->db,
                        "SELECT value FROM instances JOIN carried USING (file, job)"
                        " WHERE id = ?1 AND instance = 0 AND step = ?2 AND scope = ?3",
                        SQL_VALUES(sql_integer(held->instance), sql_text(step), sql_text(scope)),
                        pool, value, err);
}

bool store_checkpoint(repository *store, const claim *held, const step_record *steps, size_t count,
                      error *err)
{
    if (held->partition)
        return count ? store_save_partition(store, held, steps, err)
                     : store_check_partition(store, held, err);
    if (!backend_begin_write(store->db, err))
        return false;
    bool saved = store_check_token(store, held, err);
    for (size_t i = 0; saved && i < count; i++)
        saved = save_step(store, held, &steps[i], err) &&
                save_carried(store, held, &steps[i], err) &&
                (steps[i].status != STATUS_PENDING ||
                 store_drop_partitions(store, held->instance, steps[i].name, err));
    return backend_end(store->db, saved, err);
}

bool store_mark_running(repository *store, const claim *held, const char *step, int64_t started,
                        error *err)
{
    static const char sql[] =
        "INSERT INTO steps (execution, name, status, read, filtered, skipped, written, starts,"
        " started) VALUES (?1, ?2, 'STARTED', 0, 0, 0, 0, 1, ?3) ON CONFLICT (execution, name)"
        " DO UPDATE SET status = 'STARTED', started = ?3 WHERE steps.started IS NULL";
    if (!backend_begin_write(store->db, err))
        return false;
    const bool marked =
        store_check_token(store, held, err) &&
        backend_run(store->db, sql,
                    SQL_VALUES(sql_integer(held->token), sql_text(step), sql_integer(started)),
                    err);
    return backend_end(store->db, marked, err);
}

bool store_stop_requested(repository *store, const claim *held, bool *requested, error *err)
{
    if (held->partition)
        return store_partition_unwanted(store, held, requested, err);
    int64_t stop = 0;
    const bool ok = backend_integer(store->db, "SELECT stop + killed FROM executions WHERE id = ?1",
                                    SQL_VALUES(sql_integer(held->token)), &stop, err);
    *requested = stop;
    return ok;
}

bool store_end_execution(repository *store, int64_t execution, run_status status, int64_t ended,
                         const error *cause, error *err)
{
    const sql_values values =
        SQL_VALUES(sql_integer(execution), sql_text(run_status_name(status)), sql_integer(ended),
                   sql_text(cause ? cause->message : NULL),
                   sql_text(cause && cause->hint[0] ? cause->hint : NULL), sql_integer(!ended));
    return backend_run(store->db,
                       "UPDATE executions SET status = ?2, ended = nullif(?3, 0), killed = ?6,"
                       " message = ?4, hint = ?5 WHERE id = ?1",
                       values, err) &&
           backend_run(store->db,
                       "UPDATE steps SET status = ?2, ended = nullif(?3, 0)"
                       " WHERE execution = ?1 AND status = 'STARTED'",
                       values, err);
}

bool store_drop_checkpoints(repository *store, int64_t execution, error *err)
{
    return backend_run(store->db, "UPDATE steps SET checkpoint = NULL WHERE execution = ?1",
                       SQL_VALUES(sql_integer(execution)), err);
}

static bool settle_carried(repository *store, const claim *held, bool kept, error *err)
{
    static const char keep[] = "INSERT INTO carried SELECT 0, file, job, step, scope, value"
                               " FROM carried WHERE instance = ?1" REPLACING_CARRIED;
    const sql_values values = SQL_VALUES(sql_integer(held->instance));
    return (!kept || backend_run(store->db, keep, values, err)) &&
           backend_run(store->db, "DELETE FROM carried WHERE instance = ?1", values, err);
}

static bool settle_instance(repository *store, const claim *held, run_status status, error *err)
{
    const bool finished = status == STATUS_COMPLETED || status == STATUS_ABANDONED;
    return backend_run(store->db, "UPDATE instances SET status = ?2 WHERE id = ?1",
                       SQL_VALUES(sql_integer(held->instance), sql_text(run_status_name(status))),
                       err) &&
           (!finished ||
            (store_drop_checkpoints(store, held->token, err) &&
             store_drop_partitions(store, held->instance, NULL, err) &&
             store_settle_exports(store, held->instance, status == STATUS_COMPLETED, err) &&
             settle_carried(store, held, status == STATUS_COMPLETED, err)));
}

static bool leave_for_later(repository *store, const claim *held, const completion *outcome,
                            error *err)
{
    bool ok =
        !outcome->memo.size ||
        backend_run(store->db,
                    "INSERT INTO finished SELECT file, job, identity, content, last_execution, ?2"
                    " FROM instances WHERE id = ?1 ON CONFLICT (file, job, identity, content)"
                    " DO UPDATE SET execution = excluded.execution, memo = ?2",
                    SQL_VALUES(sql_integer(held->instance), sql_blob(outcome->memo)), err);
    for (size_t i = 0; ok && i < outcome->amendment_count; i++) {
        const step_amendment *const change = &outcome->amendments[i];
        ok = backend_run(store->db,
                         "UPDATE steps SET amended = 1, forgotten = ?3, amended_route = ?4"
                         " WHERE execution = ?1 AND name = ?2",
                         SQL_VALUES(sql_integer(held->token), sql_text(change->name),
                                    sql_integer(change->forgotten), sql_text(change->route)),
                         err);
    }
    return ok;
}

bool store_complete(repository *store, const claim *held, const completion *outcome, error *err)
{
    const bool recorded =
        backend_begin_write(store->db, err) && store_check_token(store, held, err) &&
        store_end_execution(store, held->token, outcome->status, clock_wall(), outcome->cause,
                            err) &&
        leave_for_later(store, held, outcome, err) &&
        store_note_busy(store, held->instance, false, err) &&
        settle_instance(store, held, outcome->abandon ? STATUS_ABANDONED : outcome->status, err);
    return backend_end(store->db, recorded, err);
}
