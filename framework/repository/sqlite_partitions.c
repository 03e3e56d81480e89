/* Partitions on SQLite. As with an instance, a partition's lock is taken inside the transaction
 * that records it as STARTED, so one that is STARTED and unlocked has lost its holder. */

#include "base/memory.h"
#include "repository/encoding.h"
#include "repository/liveness.h"
#include "repository/sqlite_store.h"

#include <unistd.h>

/* On `partitions AS p`. */
#define WITH_EXECUTION                                                                             \
    " CROSS JOIN instances AS i ON i.id = p.instance"                                              \
    " CROSS JOIN executions AS e ON e.id = i.last_execution"
#define IS_WANTED "p.open AND i.status = 'STARTED' AND NOT e.stop"
#define PROGRESS "p.number, p.step, p.status, p.read, p.filtered, p.skipped, p.written, p.results"
#define WHOLE_RECORD PROGRESS ", p.plan, p.checkpoint"

bool sqlite_store_drop_partitions(sqlite_store *store, int64_t instance, const char *step,
                                  error *err)
{
    return database_run(&store->db,
                        "DELETE FROM partitions WHERE instance = ?1 AND step = ifnull(?2, step)",
                        SQL_VALUES(sql_integer(instance), sql_text(step)), err);
}

bool sqlite_store_plan_partitions(repository *base, const claim *held, const partition_plan *plan,
                                  error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    if (!database_begin_write(&store->db, err))
        return false;
    bool ok = sqlite_store_check_token(store, held, err) &&
              sqlite_store_drop_partitions(store, held->instance, plan->step, err);
    for (size_t i = 0; ok && i < plan->count; i++)
        ok = database_run(
            &store->db,
            "INSERT INTO partitions (instance, step, number, definition, plan)"
            " VALUES (?1, ?2, ?3, ?4, ?5)",
            SQL_VALUES(sql_integer(held->instance), sql_text(plan->step), sql_integer((int64_t)i),
                       sql_integer((int64_t)plan->definition), sql_blob(plan->plans[i])),
            err);
    return database_end(&store->db, ok, err);
}

bool sqlite_store_open_partitions(repository *base, const claim *held, const char *step, bool open,
                                  error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    if (!database_begin_write(&store->db, err))
        return false;
    const bool ok =
        sqlite_store_check_token(store, held, err) &&
        database_run(&store->db,
                     "UPDATE partitions SET open = ?3,"
                     " status = iif(?3 AND status = 'FAILED', 'PENDING', status)"
                     " WHERE instance = ?1 AND step = ?2 AND status != 'COMPLETED'",
                     SQL_VALUES(sql_integer(held->instance), sql_text(step), sql_integer(open)),
                     err);
    return database_end(&store->db, ok, err);
}

static partition_record record_of(arena *pool, sqlite3_stmt *row)
{
    return (partition_record){
        .number = sqlite3_column_int64(row, 0),
        .plan = sql_column_blob(pool, row, 8),
        .progress = {.name = sql_column_text(pool, row, 1),
                     .status = run_status_parse((const char *)sqlite3_column_text(row, 2)),
                     .counters = sqlite_store_counters(row, 3),
                     .results = results_unpack(pool, sql_column_blob(pool, row, 7)),
                     .checkpoint = sql_column_blob(pool, row, 9)},
    };
}

typedef struct {
    arena *pool;
    buffer records;
} record_list;

static bool add_record(void *context, sqlite3_stmt *row)
{
    record_list *const list = context;
    const partition_record record = record_of(list->pool, row);
    buffer_add(&list->records, &record, sizeof record);
    return true;
}

#define OF_STEP " FROM partitions AS p WHERE instance = ?1 AND step = ?2 ORDER BY number"

bool sqlite_store_list_partitions(repository *base, int64_t instance, const char *step, bool whole,
                                  arena *pool, partition_record **records, size_t *count,
                                  error *err)
{
    record_list list = {.pool = pool};
    const bool ok = database_query(
        &sqlite_store_of(base)->db,
        whole ? "SELECT " WHOLE_RECORD OF_STEP : "SELECT " PROGRESS ", NULL, NULL" OF_STEP,
        SQL_VALUES(sql_integer(instance), sql_text(step)), add_record, &list, err);
    *records = (void *)arena_copy(pool, list.records.data, list.records.size);
    *count = list.records.size / sizeof **records;
    buffer_free(&list.records);
    return ok;
}

typedef struct {
    sqlite_store *store;
    const partition_request *request;
    arena *pool;
    partition_claim *taken;
    int lock;
    bool failed;
    error *err;
} search;

static bool is_passed_over(const partition_request *request, sqlite3_stmt *row)
{
    for (size_t i = 0; i < request->passed_over_count; i++) {
        const partition_set *const set = &request->passed_over[i];
        if (set->instance == sqlite3_column_int64(row, 2) &&
            set->definition == (uint64_t)sqlite3_column_int64(row, 3) &&
            !strcmp(set->step, (const char *)sqlite3_column_text(row, 4)))
            return true;
    }
    return false;
}

static bool try_lock(void *context, sqlite3_stmt *row)
{
    search *const self = context;
    if (is_passed_over(self->request, row))
        return true;
    self->failed =
        !liveness_acquire(self->store->lock_path, (const char *)sqlite3_column_text(row, 1),
                          LIVENESS_PROGRAMS, &self->lock, self->err);
    self->taken->held.partition = sqlite3_column_int64(row, 0);
    self->taken->others_busy = self->lock < 0;
    return !self->failed && self->lock < 0;
}

static bool read_claim(void *context, sqlite3_stmt *row)
{
    const search *const self = context;
    partition_claim *const taken = self->taken;
    claim *const held = &taken->held;
    taken->record = record_of(self->pool, row);
    taken->definition = (uint64_t)sqlite3_column_int64(row, 10);
    taken->job = sql_column_text(self->pool, row, 11);
    taken->execution = sqlite3_column_int64(row, 12);
    held->instance = sqlite3_column_int64(row, 13);
    held->token = sqlite3_column_int64(row, 14);
    held->id = sql_column_text(self->pool, row, 15);
    held->workdir = sql_column_text(self->pool, row, 16);
    held->created = sqlite3_column_int64(row, 17);
    held->params =
        params_unpack(self->pool, sql_column_blob(self->pool, row, 18), &held->param_count);
    held->resumed = held->token > 1;
    held->lock = self->lock;
    return false;
}

static bool find_and_start(search *self, error *err)
{
    static const char find[] =
        "SELECT p.id, p.lock, p.instance, p.definition, p.step FROM partitions AS p" WITH_EXECUTION
        " WHERE p.status IN ('PENDING', 'STARTED') AND " IS_WANTED " AND i.file = ?1"
        " AND ?2 IN (0, p.instance) AND p.step = ifnull(?3, p.step) ORDER BY p.id";
    static const char load[] =
        "SELECT " WHOLE_RECORD ", p.definition, i.job, e.id, i.id, p.token, i.random_id,"
        " i.workdir, i.created, e.params FROM partitions AS p" WITH_EXECUTION " WHERE p.id = ?1";
    database *const db = &self->store->db;
    const partition_request *const request = self->request;
    if (!database_query(db, find,
                        SQL_VALUES(sql_text(request->file), sql_integer(request->instance),
                                   sql_text(request->step)),
                        try_lock, self, err) ||
        self->failed)
        return false;
    const sql_values id = SQL_VALUES(sql_integer(self->taken->held.partition));
    return self->lock < 0 ||
           (database_run(db,
                         "UPDATE partitions SET status = 'STARTED', token = token + 1"
                         " WHERE id = ?1",
                         id, err) &&
            database_query(db, load, id, read_claim, self, err));
}

bool sqlite_store_take_partition(repository *base, const partition_request *request, arena *pool,
                                 partition_claim *taken, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    search self = {store, request, pool, taken, .lock = -1, .err = err};
    *taken = (partition_claim){0};
    const bool ok = database_begin_write(&store->db, err) &&
                    database_end(&store->db, find_and_start(&self, err), err);
    if (!ok && self.lock >= 0)
        close(self.lock);
    if (!ok || self.lock < 0)
        taken->held = (claim){0};
    return ok;
}

bool sqlite_store_save_partition(sqlite_store *store, const claim *held, const step_record *record,
                                 error *err)
{
    const step_counters *const counters = &record->counters;
    const run_status status = record->status == STATUS_STOPPED ? STATUS_PENDING : record->status;
    buffer results = {0};
    results_pack(&results, record->results);
    const bool ran = database_run(
        &store->db,
        "UPDATE partitions SET status = ?3, read = ?4, filtered = ?5, skipped = ?6, written = ?7,"
        " checkpoint = ?8, results = ?9 WHERE id = ?1 AND token = ?2",
        SQL_VALUES(sql_integer(held->partition), sql_integer(held->token),
                   sql_text(run_status_name(status)), sql_integer((int64_t)counters->read),
                   sql_integer((int64_t)counters->filtered),
                   sql_integer((int64_t)counters->skipped), sql_integer((int64_t)counters->written),
                   sql_blob(record->checkpoint), sql_blob(buffer_slice(&results))),
        err);
    buffer_free(&results);
    return ran && (sqlite3_changes(store->db.handle) ||
                   error_set(err, ERROR_STOPPED, "the partition has been withdrawn or taken over"));
}

bool sqlite_store_partition_unwanted(sqlite_store *store, const claim *held, bool *unwanted,
                                     error *err)
{
    int64_t wanted = 0;
    const bool ok = database_integer(
        &store->db,
        "SELECT " IS_WANTED " FROM partitions AS p" WITH_EXECUTION
        " WHERE p.id = ?1 AND p.token = ?2",
        SQL_VALUES(sql_integer(held->partition), sql_integer(held->token)), &wanted, err);
    *unwanted = !wanted;
    return ok;
}

bool sqlite_store_leave_partition(repository *base, const claim *held, error *err)
{
    const bool ok =
        database_run(&sqlite_store_of(base)->db,
                     "UPDATE partitions SET status = 'PENDING'"
                     " WHERE id = ?1 AND token = ?2 AND status = 'STARTED'",
                     SQL_VALUES(sql_integer(held->partition), sql_integer(held->token)), err);
    close(held->lock);
    return ok;
}
