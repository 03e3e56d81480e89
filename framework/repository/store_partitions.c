/* Partitions. As with an instance, a partition's lock is taken inside the transaction
 * that records it as STARTED, so one that is STARTED and unlocked has lost its holder. */

#include "base/memory.h"
#include "repository/encoding.h"
#include "repository/store.h"

/* On `partitions AS p`. */
#define WITH_EXECUTION                                                                             \
    " CROSS JOIN instances AS i CROSS JOIN executions AS e"                                        \
    " WHERE i.id = p.instance AND e.id = i.last_execution"
#define IS_WANTED "p.open != 0 AND i.status = 'STARTED' AND e.stop = 0"
#define PROGRESS "p.number, p.step, p.status, p.read, p.filtered, p.skipped, p.written, p.results"
#define WHOLE_RECORD PROGRESS ", p.plan, p.checkpoint"

bool store_drop_partitions(repository *store, int64_t instance, const char *step, error *err)
{
    return backend_run(store->db,
                       "DELETE FROM partitions WHERE instance = ?1 AND step = coalesce(?2, step)",
                       SQL_VALUES(sql_integer(instance), sql_text(step)), err);
}

bool store_plan_partitions(repository *store, const claim *held, const partition_plan *plan,
                           error *err)
{
    if (!backend_begin_write(store->db, err))
        return false;
    bool ok = store_check_token(store, held, err) &&
              store_drop_partitions(store, held->instance, plan->step, err);
    for (size_t i = 0; ok && i < plan->count; i++)
        ok = backend_run(store->db,
                         "INSERT INTO partitions (instance, step, number, definition, plan)"
                         " VALUES (?1, ?2, ?3, ?4, ?5)",
                         SQL_VALUES(sql_integer(held->instance), sql_text(plan->step),
                                    sql_integer((int64_t)i), sql_integer((int64_t)plan->definition),
                                    sql_blob(plan->plans[i])),
                         err);
    return backend_end(store->db, ok, err);
}

/* Wakes those in `repository_await_partitions`. */
static bool announce(repository *store, error *err)
{
    return !store->shared ||
           backend_run(store->db, "NOTIFY batchrun_partitions", SQL_NO_VALUES, err);
}

bool store_open_partitions(repository *store, const claim *held, const char *step, bool open,
                           error *err)
{
    if (!backend_begin_write(store->db, err))
        return false;
    const bool ok =
        store_check_token(store, held, err) &&
        backend_run(store->db,
                    "UPDATE partitions SET open = ?3, status ="
                    " CASE WHEN ?3 != 0 AND status = 'FAILED' THEN 'PENDING' ELSE status END"
                    " WHERE instance = ?1 AND step = ?2 AND status != 'COMPLETED'",
                    SQL_VALUES(sql_integer(held->instance), sql_text(step), sql_integer(open)),
                    err) &&
        announce(store, err);
    return backend_end(store->db, ok, err);
}

static partition_record record_of(arena *pool, const table_row *row)
{
    return (partition_record){
        .number = row_integer(row, 0),
        .plan = row_blob(pool, row, 8),
        .progress = {.name = row_text(pool, row, 1),
                     .status = run_status_parse(row->text(row, 2)),
                     .counters = store_counters(row, 3),
                     .results = results_unpack(pool, row_blob(pool, row, 7)),
                     .checkpoint = row_blob(pool, row, 9)},
    };
}

typedef struct {
    arena *pool;
    buffer records;
} record_list;

static bool add_record(void *context, const table_row *row)
{
    record_list *const list = context;
    const partition_record record = record_of(list->pool, row);
    buffer_add(&list->records, &record, sizeof record);
    return true;
}

#define OF_STEP " FROM partitions AS p WHERE instance = ?1 AND step = ?2 ORDER BY number"

bool store_list_partitions(repository *store, int64_t instance, const char *step, bool whole,
                           arena *pool, partition_record **records, size_t *count, error *err)
{
    record_list list = {.pool = pool};
    const bool ok = backend_query(
        store->db,
        whole ? "SELECT " WHOLE_RECORD OF_STEP : "SELECT " PROGRESS ", NULL, NULL" OF_STEP,
        SQL_VALUES(sql_integer(instance), sql_text(step)), add_record, &list, err);
    *records = (void *)arena_copy(pool, list.records.data, list.records.size);
    *count = list.records.size / sizeof **records;
    buffer_free(&list.records);
    return ok;
}

typedef struct {
    repository *store;
    const partition_request *request;
    arena *pool;
    partition_claim *taken;
    hold *lock;
    bool failed;
    error *err;
} search;

static bool is_passed_over(const partition_request *request, const table_row *row)
{
    for (size_t i = 0; i < request->passed_over_count; i++) {
        const partition_set *const set = &request->passed_over[i];
        if (set->instance == row_integer(row, 2) &&
            set->definition == (uint64_t)row_integer(row, 3) &&
            !strcmp(set->step, row->text(row, 4)))
            return true;
    }
    return false;
}

/* On a server, others take and save partitions meanwhile, and nobody waits for anybody. */
static bool try_lock(void *context, const table_row *row)
{
    static const char reserve[] =
        "SELECT 1 FROM partitions WHERE id = ?1 AND token = ?2"
        " AND status IN ('PENDING', 'STARTED') AND open != 0" SQL_ON_SERVER(
            "FOR UPDATE SKIP LOCKED");
    search *const self = context;
    backend *const db = self->store->db;
    if (is_passed_over(self->request, row))
        return true;
    const int64_t id = row_integer(row, 0);
    const bool known_to_be_held = row_integer(row, 6);
    int64_t reserved = 0;
    self->failed = !known_to_be_held &&
                   !(backend_integer(db, reserve,
                                     SQL_VALUES(sql_integer(id), sql_integer(row_integer(row, 5))),
                                     &reserved, self->err) &&
                     (!reserved || backend_acquire(db, row->text(row, 1), &self->lock, self->err)));
    self->taken->held.partition = id;
    self->taken->others_busy = !self->lock;
    return !self->failed && !self->lock;
}

static bool read_claim(void *context, const table_row *row)
{
    const search *const self = context;
    partition_claim *const taken = self->taken;
    claim *const held = &taken->held;
    taken->record = record_of(self->pool, row);
    taken->definition = (uint64_t)row_integer(row, 10);
    taken->job = row_text(self->pool, row, 11);
    taken->execution = row_integer(row, 12);
    held->instance = row_integer(row, 13);
    held->token = row_integer(row, 14);
    held->id = row_text(self->pool, row, 15);
    held->workdir = row_text(self->pool, row, 16);
    held->created = row_integer(row, 17);
    held->params = params_unpack(self->pool, row_blob(self->pool, row, 18), &held->param_count);
    held->resumed = held->token > 1;
    held->lock = self->lock->descriptor;
    self->lock->partition = held->partition;
    self->lock->token = held->token;
    return false;
}

static bool find_and_start(search *self, error *err)
{
    /* clang-format off */
    static const char find[] =
        "SELECT p.id, p.lock, p.instance, p.definition, p.step, p.token,"
        " false" SQL_ON_SERVER("OR left(p.lock, 15) IN (SELECT name FROM held_names)")
        " FROM partitions AS p" WITH_EXECUTION " AND p.status IN ('PENDING', 'STARTED')"
        " AND " IS_WANTED " AND i.file = ?1 AND ?2 IN (0, p.instance)"
        " AND p.step = coalesce(?3, p.step) ORDER BY p.id";
    /* clang-format on */
    static const char load[] =
        "SELECT " WHOLE_RECORD ", p.definition, i.job, e.id, i.id, p.token, i.random_id,"
        " i.workdir, i.created, e.params FROM partitions AS p" WITH_EXECUTION " AND p.id = ?1";
    backend *const db = self->store->db;
    const partition_request *const request = self->request;
    if (!backend_query(db, find,
                       SQL_VALUES(sql_text(request->file), sql_integer(request->instance),
                                  sql_text(request->step)),
                       try_lock, self, err) ||
        self->failed)
        return false;
    const sql_values id = SQL_VALUES(sql_integer(self->taken->held.partition));
    return !self->lock || (backend_run(db,
                                       "UPDATE partitions SET status = 'STARTED', token = token + 1"
                                       " WHERE id = ?1",
                                       id, err) &&
                           backend_query(db, load, id, read_claim, self, err));
}

bool store_take_partition(repository *store, const partition_request *request, arena *pool,
                          partition_claim *taken, error *err)
{
    search self = {store, request, pool, taken, .err = err};
    *taken = (partition_claim){0};
    const bool ok = backend_begin_write(store->db, err) &&
                    backend_end(store->db, find_and_start(&self, err), err);
    if (!ok)
        backend_release(store->db, self.lock);
    if (!ok || !self.lock)
        taken->held = (claim){0};
    return ok;
}

static bool refuse_old_token(error *err)
{
    return error_set(err, ERROR_STOPPED, "the partition has been withdrawn or taken over");
}

bool store_check_partition(repository *store, const claim *held, error *err)
{
    int64_t current = 0;
    return backend_integer(store->db, "SELECT token FROM partitions WHERE id = ?1",
                           SQL_VALUES(sql_integer(held->partition)), &current, err) &&
           (current == held->token || refuse_old_token(err));
}

bool store_save_partition(repository *store, const claim *held, const step_record *record,
                          error *err)
{
    const step_counters *const counters = &record->counters;
    const run_status status = record->status == STATUS_STOPPED ? STATUS_PENDING : record->status;
    buffer results = {0};
    results_pack(&results, record->results);
    int64_t saved = 0;
    const bool ran = backend_integer(
        store->db,
        "UPDATE partitions SET status = ?3, read = ?4, filtered = ?5, skipped = ?6, written = ?7,"
        " checkpoint = ?8, results = ?9 WHERE id = ?1 AND token = ?2 RETURNING 1",
        SQL_VALUES(sql_integer(held->partition), sql_integer(held->token),
                   sql_text(run_status_name(status)), sql_integer((int64_t)counters->read),
                   sql_integer((int64_t)counters->filtered),
                   sql_integer((int64_t)counters->skipped), sql_integer((int64_t)counters->written),
                   sql_blob(record->checkpoint), sql_blob(buffer_slice(&results))),
        &saved, err);
    buffer_free(&results);
    return ran && (saved || refuse_old_token(err));
}

bool store_partition_unwanted(repository *store, const claim *held, bool *unwanted, error *err)
{
    int64_t wanted = 0;
    const bool ok = backend_integer(
        store->db,
        "SELECT " IS_WANTED " FROM partitions AS p" WITH_EXECUTION
        " AND p.id = ?1 AND p.token = ?2",
        SQL_VALUES(sql_integer(held->partition), sql_integer(held->token)), &wanted, err);
    *unwanted = !wanted;
    return ok;
}

bool store_leave_partition(repository *store, const claim *held, error *err)
{
    return backend_run(store->db,
                       "UPDATE partitions SET status = 'PENDING'"
                       " WHERE id = ?1 AND token = ?2 AND status = 'STARTED'",
                       SQL_VALUES(sql_integer(held->partition), sql_integer(held->token)), err) &&
           announce(store, err);
}
