/* Starts executions.
 *
 * An instance's lock is taken inside the transaction that records its execution as STARTED, and is
 * given up only after the one that records its end. So whoever sees STARTED inside a transaction,
 * and finds the lock free, knows that the process died.
 *
 * The kernel drops a killed process's locks only after it has freed its memory. A claim therefore
 * waits a moment for a lock that is held, outside any transaction so as to hold up no other job. If
 * the holder records its end meanwhile, it was alive, and the claim is refused all the same. */

#include "base/clock.h"
#include "base/memory.h"
#include "repository/encoding.h"
#include "repository/liveness.h"
#include "repository/sqlite_store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define TIME_TO_DIE (500 * MILLISECOND)
#define PROBE_INTERVAL (2 * MILLISECOND)

typedef struct {
    sqlite_store *store;
    const claim_request *request;
    arena *pool;
    buffer identity, params;
    claim found;   /* its token is that of the instance's last execution, or 0 */
    bool open;     /* that execution has no recorded end */
    int64_t rival; /* an open execution whose lock was held when this claim began, or 0 */
    int lock;
} claim_attempt;

static bool take_instance(void *context, sqlite3_stmt *row)
{
    claim_attempt *const attempt = context;
    attempt->found = (claim){
        .instance = sqlite3_column_int64(row, 0),
        .token = sqlite3_column_int64(row, 1),
        .id = sql_column_text(attempt->pool, row, 2),
        .workdir = sql_column_text(attempt->pool, row, 3),
    };
    attempt->open = sqlite3_column_int(row, 4);
    return false;
}

static bool find_or_add_instance(claim_attempt *attempt, error *err)
{
    static const char find[] =
        "SELECT id, last_execution, random_id, workdir, status = 'STARTED' FROM instances AS i"
        " WHERE file = ?1 AND job = ?2 AND identity = ?3 AND " SQL_UNFINISHED;
    static const char add[] =
        "INSERT INTO instances (file, job, identity, workdir, random_id, status)"
        " VALUES (?1, ?2, ?3, ?4, lower(hex(randomblob(16))), 'PENDING')";
    database *const db = &attempt->store->db;
    const claim_request *const request = attempt->request;
    const sql_values values =
        SQL_VALUES(sql_text(request->file), sql_text(request->job),
                   sql_blob(buffer_slice(&attempt->identity)), sql_text(request->workdir));
    attempt->found.instance = 0;
    return database_query(db, find, values, take_instance, attempt, err) &&
           (attempt->found.instance ||
            (database_run(db, add, values, err) &&
             database_query(db, find, values, take_instance, attempt, err)));
}

static bool refuse_busy(const claim_attempt *attempt, error *err)
{
    error_set(err, ERROR_BUSY, "%s: already running with these parameters, as execution %" PRId64,
              attempt->request->job, attempt->rival ? attempt->rival : attempt->found.token);
    return error_hint(err, "wait for that run to end; `batchrun status` shows how far it is");
}

static bool lock_instance(claim_attempt *attempt, error *err)
{
    if (attempt->rival && (attempt->found.token != attempt->rival || !attempt->open))
        return refuse_busy(attempt, err);
    return liveness_acquire(attempt->store->lock_path, attempt->found.id, &attempt->lock, err) &&
           (attempt->lock >= 0 || refuse_busy(attempt, err));
}

static bool inherit_steps(const claim_attempt *attempt, int64_t execution, error *err)
{
    static const char copy[] =
        "INSERT INTO steps"
        " (execution, name, part, status, read, filtered, skipped, written, checkpoint, results)"
        " SELECT ?1, name, part, status, read, filtered, skipped, written, checkpoint, results"
        " FROM steps WHERE execution = ?2 ORDER BY id";
    sqlite_store *const store = attempt->store;
    const int64_t last = attempt->found.token;
    return (!attempt->open ||
            sqlite_store_end_execution(store, last, STATUS_FAILED, 0, NULL, err)) &&
           database_run(&store->db, copy, SQL_VALUES(sql_integer(execution), sql_integer(last)),
                        err) &&
           sqlite_store_drop_checkpoints(store, last, err);
}

static bool start_execution(const claim_attempt *attempt, claim *held, error *err)
{
    database *const db = &attempt->store->db;
    *held = attempt->found;
    held->lock = attempt->lock;
    held->resumed = attempt->found.token != 0;
    if (!database_run(db,
                      "INSERT INTO executions (instance, file, job, params, started, status)"
                      " VALUES (?1, ?2, ?3, ?4, ?5, 'STARTED')",
                      SQL_VALUES(sql_integer(held->instance), sql_text(attempt->request->file),
                                 sql_text(attempt->request->job),
                                 sql_blob(buffer_slice(&attempt->params)),
                                 sql_integer(clock_wall())),
                      err))
        return false;
    held->token = sqlite3_last_insert_rowid(db->handle);
    return (!held->resumed || inherit_steps(attempt, held->token, err)) &&
           database_run(db,
                        "UPDATE instances SET status = 'STARTED', last_execution = ?2"
                        " WHERE id = ?1",
                        SQL_VALUES(sql_integer(held->instance), sql_integer(held->token)), err);
}

static bool try_claim(claim_attempt *attempt, claim *held, error *err)
{
    database *const db = &attempt->store->db;
    return database_begin_write(db, err) &&
           database_end(db,
                        find_or_add_instance(attempt, err) && lock_instance(attempt, err) &&
                            start_execution(attempt, held, err),
                        err);
}

/* Returns true once the lock is free. If it stays held, `err` is left as it was. */
static bool outlast_holder(claim_attempt *attempt, error *err)
{
    attempt->rival = attempt->open ? attempt->found.token : 0;
    const int64_t deadline = clock_steady() + TIME_TO_DIE;
    for (bool alive = true; clock_steady() < deadline; clock_sleep(PROBE_INTERVAL)) {
        if (!liveness_probe(attempt->store->lock_path, attempt->found.id, &alive, err))
            return false;
        if (!alive)
            return true;
    }
    return false;
}

static void add_lease(sqlite_store *store, int64_t token, int lock)
{
    lease *const added = memory_zeroed(1, sizeof *added);
    *added = (lease){store->leases, token, lock, clock_wall()};
    store->leases = added;
}

void sqlite_store_release(sqlite_store *store, int64_t token)
{
    lease **link = &store->leases;
    while (*link && (*link)->token != token)
        link = &(*link)->next;
    lease *const ended = *link;
    if (!ended)
        return;
    *link = ended->next;
    close(ended->lock);
    free(ended);
}

bool sqlite_store_claim(repository *base, const claim_request *request, arena *pool, claim *held,
                        error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    claim_attempt attempt = {.store = store, .request = request, .pool = pool, .lock = -1};
    params_pack_identity(&attempt.identity, request->params, request->param_count);
    params_pack(&attempt.params, request->params, request->param_count);
    const bool claimed = try_claim(&attempt, held, err) ||
                         (err->class == ERROR_BUSY && outlast_holder(&attempt, err) &&
                          try_claim(&attempt, held, err));
    buffer_free(&attempt.identity);
    buffer_free(&attempt.params);
    if (claimed) {
        add_lease(store, held->token, attempt.lock);
        return true;
    }
    if (attempt.lock >= 0)
        close(attempt.lock);
    *held = (claim){0};
    return sqlite_store_refuse(store, err);
}
