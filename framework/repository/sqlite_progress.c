/* What the holder of a claim reads and writes: checkpoints, and the execution's end. */

#include "base/clock.h"
#include "repository/encoding.h"
#include "repository/sqlite_store.h"

#include <inttypes.h>

typedef struct {
    arena *pool;
    buffer records;
} step_list;

step_counters sqlite_store_counters(sqlite3_stmt *row, int first_column)
{
    return (step_counters){
        .read = (uint64_t)sqlite3_column_int64(row, first_column),
        .filtered = (uint64_t)sqlite3_column_int64(row, first_column + 1),
        .skipped = (uint64_t)sqlite3_column_int64(row, first_column + 2),
        .written = (uint64_t)sqlite3_column_int64(row, first_column + 3),
    };
}

step_details sqlite_store_details(arena *pool, sqlite3_stmt *row, int first_column)
{
    return (step_details){
        .bytes_done = (uint64_t)sqlite3_column_int64(row, first_column),
        .bytes_total = (uint64_t)sqlite3_column_int64(row, first_column + 1),
        .rejects = sql_column_text(pool, row, first_column + 2),
    };
}

static bool take_step(void *context, sqlite3_stmt *row)
{
    step_list *const list = context;
    const step_record record = {
        .name = sql_column_text(list->pool, row, 0),
        .status = run_status_parse((const char *)sqlite3_column_text(row, 1)),
        .checkpoint = sql_column_blob(list->pool, row, 2),
        .counters = sqlite_store_counters(row, 3),
        .results = results_unpack(list->pool, sql_column_blob(list->pool, row, 7)),
        .route = sql_column_text(list->pool, row, 8),
        .starts = sqlite3_column_int64(row, 9),
        .details = sqlite_store_details(list->pool, row, 10),
    };
    buffer_add(&list->records, &record, sizeof record);
    return true;
}

bool sqlite_store_load_steps(repository *base, const claim *held, arena *pool, step_record **steps,
                             size_t *count, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    step_list list = {.pool = pool};
    const bool loaded =
        database_query(&store->db,
                       "SELECT name, status, checkpoint, read, filtered, skipped, written,"
                       " results, route, starts, bytes_done, bytes_total, rejects"
                       " FROM steps WHERE execution = ?1 ORDER BY id",
                       SQL_VALUES(sql_integer(held->token)), take_step, &list, err);
    *steps = (void *)arena_copy(pool, list.records.data, list.records.size);
    *count = list.records.size / sizeof **steps;
    buffer_free(&list.records);
    return loaded || sqlite_store_refuse(store, err);
}

lease *sqlite_store_check_token(sqlite_store *store, const claim *held, error *err)
{
    int64_t current = 0;
    if (!database_integer(
            &store->db, "SELECT last_execution FROM instances WHERE id = ?1 AND status = 'STARTED'",
            SQL_VALUES(sql_integer(held->instance)), &current, err))
        return NULL;
    for (lease *own = store->leases; own; own = own->next)
        if (own->token == held->token && current == held->token)
            return own;
    error_set(err, ERROR_FATAL, "execution %" PRId64 " no longer holds instance %" PRId64,
              held->token, held->instance);
    error_hint(err, "another run took it over; never remove %s while a job runs", store->lock_path);
    return NULL;
}

static bool save_step(sqlite_store *store, const lease *own, const step_record *step, error *err)
{
    static const char forget[] = "DELETE FROM steps WHERE execution = ?1 AND name = ?2";
    /* A completed step that is saved again keeps its times. */
    static const char save[] =
        "INSERT INTO steps (execution, name, status, read, filtered, skipped, written,"
        " checkpoint, started, ended, results, route, starts, bytes_done, bytes_total, rejects,"
        " cpu_time, peak_memory)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)"
        " ON CONFLICT (execution, name) DO UPDATE SET results = ?11,"
        " route = ?12, starts = ?13, bytes_done = ?14, bytes_total = ?15, rejects = ?16,"
        " cpu_time = max(cpu_time, ?17), peak_memory = max(peak_memory, ?18),"
        " status = ?3, read = ?4, filtered = ?5, skipped = ?6, written = ?7, checkpoint = ?8,"
        " started = iif(status = ?3 AND ?3 = 'COMPLETED', started, ifnull(started, ?9)),"
        " ended = iif(status = ?3 AND ?3 = 'COMPLETED', ended, ?10)";
    const bool ended = step->status != STATUS_STARTED;
    const step_counters *const counters = &step->counters;
    buffer results = {0};
    results_pack(&results, step->results);
    const bool saved = database_run(
        &store->db, step->status == STATUS_PENDING ? forget : save,
        SQL_VALUES(
            sql_integer(own->token), sql_text(step->name), sql_text(run_status_name(step->status)),
            sql_integer((int64_t)counters->read), sql_integer((int64_t)counters->filtered),
            sql_integer((int64_t)counters->skipped), sql_integer((int64_t)counters->written),
            sql_blob(step->checkpoint), step->started ? sql_integer(step->started) : sql_text(NULL),
            ended ? sql_integer(clock_wall()) : sql_text(NULL), sql_blob(buffer_slice(&results)),
            sql_text(step->route), sql_integer(step->starts),
            sql_integer((int64_t)step->details.bytes_done),
            sql_integer((int64_t)step->details.bytes_total), sql_text(step->details.rejects),
            sql_integer(step->used.cpu_time), sql_integer((int64_t)step->used.peak_memory)),
        err);
    buffer_free(&results);
    return saved;
}

static bool save_carried(sqlite_store *store, const claim *held, const step_record *step,
                         error *err)
{
    bool saved = step->status != STATUS_PENDING ||
                 database_run(&store->db, "DELETE FROM carried WHERE instance = ?1 AND step = ?2",
                              SQL_VALUES(sql_integer(held->instance), sql_text(step->name)), err);
    for (size_t i = 0; saved && step->status == STATUS_COMPLETED && i < step->results.count; i++) {
        const step_result *const result = &step->results.items[i];
        saved = !*result->scope ||
                database_run(&store->db,
                             "REPLACE INTO carried SELECT id, file, job, ?2, ?3, ?4"
                             " FROM instances WHERE id = ?1",
                             SQL_VALUES(sql_integer(held->instance), sql_text(step->name),
                                        sql_text(result->scope), sql_text(result->value)),
                             err);
    }
    return saved;
}

typedef struct {
    arena *pool;
    const char **value;
} text_wanted;

static bool take_text(void *context, sqlite3_stmt *row)
{
    const text_wanted *const wanted = context;
    *wanted->value = sql_column_text(wanted->pool, row, 0);
    return false;
}

bool sqlite_store_carried(repository *base, const claim *held, const char *step, const char *scope,
                          arena *pool, const char **value, error *err)
{
    *value = NULL;
    return database_query(&sqlite_store_of(base)->db,
                          "SELECT value FROM instances JOIN carried USING (file, job)"
                          " WHERE id = ?1 AND instance = 0 AND step = ?2 AND scope = ?3",
                          SQL_VALUES(sql_integer(held->instance), sql_text(step), sql_text(scope)),
                          take_text, &(text_wanted){pool, value}, err);
}

bool sqlite_store_checkpoint(repository *base, const claim *held, const step_record *steps,
                             size_t count, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    if (held->partition)
        return sqlite_store_save_partition(store, held, steps, err);
    if (!database_begin_write(&store->db, err))
        return false;
    const lease *const own = sqlite_store_check_token(store, held, err);
    bool saved = own != NULL;
    for (size_t i = 0; saved && i < count; i++)
        saved = save_step(store, own, &steps[i], err) &&
                save_carried(store, held, &steps[i], err) &&
                (steps[i].status != STATUS_PENDING ||
                 sqlite_store_drop_partitions(store, held->instance, steps[i].name, err));
    return database_end(&store->db, saved, err);
}

bool sqlite_store_mark_running(repository *base, const claim *held, const char *step,
                               int64_t started, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    return database_begin_write(&store->db, err) &&
           database_end(
               &store->db,
               sqlite_store_check_token(store, held, err) &&
                   database_run(
                       &store->db,
                       "INSERT INTO steps (execution, name, status, read, filtered, skipped, "
                       "written,"
                       " starts, started) VALUES (?1, ?2, 'STARTED', 0, 0, 0, 0, 1, ?3)"
                       " ON CONFLICT (execution, name) DO UPDATE SET status = 'STARTED', "
                       "started = ?3"
                       " WHERE started IS NULL",
                       SQL_VALUES(sql_integer(held->token), sql_text(step), sql_integer(started)),
                       err),
               err);
}

bool sqlite_store_stop_requested(repository *base, const claim *held, bool *requested, error *err)
{
    if (held->partition)
        return sqlite_store_partition_unwanted(sqlite_store_of(base), held, requested, err);
    int64_t stop = 0;
    const bool ok =
        database_integer(&sqlite_store_of(base)->db, "SELECT stop FROM executions WHERE id = ?1",
                         SQL_VALUES(sql_integer(held->token)), &stop, err);
    *requested = stop;
    return ok;
}

bool sqlite_store_end_execution(sqlite_store *store, int64_t execution, run_status status,
                                int64_t ended, const error *cause, error *err)
{
    const sql_values values = SQL_VALUES(sql_integer(execution), sql_text(run_status_name(status)),
                                         ended ? sql_integer(ended) : sql_text(NULL),
                                         sql_text(cause ? cause->message : NULL),
                                         sql_text(cause && cause->hint[0] ? cause->hint : NULL));
    return database_run(&store->db,
                        "UPDATE executions SET status = ?2, ended = ?3, killed = ?3 IS NULL,"
                        " message = ?4, hint = ?5 WHERE id = ?1",
                        values, err) &&
           database_run(&store->db,
                        "UPDATE steps SET status = ?2, ended = ?3"
                        " WHERE execution = ?1 AND status = 'STARTED'",
                        values, err);
}

bool sqlite_store_drop_checkpoints(sqlite_store *store, int64_t execution, error *err)
{
    return database_run(&store->db, "UPDATE steps SET checkpoint = NULL WHERE execution = ?1",
                        SQL_VALUES(sql_integer(execution)), err);
}

static bool settle_instance(sqlite_store *store, const claim *held, run_status status, error *err)
{
    const bool finished = status == STATUS_COMPLETED || status == STATUS_ABANDONED;
    return database_run(&store->db, "UPDATE instances SET status = ?2 WHERE id = ?1",
                        SQL_VALUES(sql_integer(held->instance), sql_text(run_status_name(status))),
                        err) &&
           (!finished ||
            (sqlite_store_drop_checkpoints(store, held->token, err) &&
             sqlite_store_drop_partitions(store, held->instance, NULL, err) &&
             database_run(&store->db,
                          status == STATUS_COMPLETED
                              ? "UPDATE OR REPLACE carried SET instance = 0 WHERE instance = ?1"
                              : "DELETE FROM carried WHERE instance = ?1",
                          SQL_VALUES(sql_integer(held->instance)), err)));
}

static bool leave_for_later(sqlite_store *store, const claim *held, const completion *outcome,
                            error *err)
{
    bool ok =
        !outcome->memo.size ||
        database_run(&store->db,
                     "REPLACE INTO finished SELECT file, job, identity, content, last_execution, ?2"
                     " FROM instances WHERE id = ?1",
                     SQL_VALUES(sql_integer(held->instance), sql_blob(outcome->memo)), err);
    for (size_t i = 0; ok && i < outcome->amendment_count; i++) {
        const step_amendment *const change = &outcome->amendments[i];
        ok = database_run(&store->db,
                          "UPDATE steps SET amended = 1, forgotten = ?3, amended_route = ?4"
                          " WHERE execution = ?1 AND name = ?2",
                          SQL_VALUES(sql_integer(held->token), sql_text(change->name),
                                     sql_integer(change->forgotten), sql_text(change->route)),
                          err);
    }
    return ok;
}

bool sqlite_store_complete(repository *base, const claim *held, const completion *outcome,
                           error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    const bool recorded =
        database_begin_write(&store->db, err) && sqlite_store_check_token(store, held, err) &&
        sqlite_store_end_execution(store, held->token, outcome->status, clock_wall(),
                                   outcome->cause, err) &&
        leave_for_later(store, held, outcome, err) &&
        sqlite_store_note_busy(store, held->instance, false, err) &&
        settle_instance(store, held, outcome->abandon ? STATUS_ABANDONED : outcome->status, err);
    const bool committed = database_end(&store->db, recorded, err);
    sqlite_store_release(store, held->token);
    return committed;
}
