/* Starts executions.
 *
 * An instance's lock is taken inside the transaction that records its execution as STARTED, and is
 * given up only after the one that records its end. So whoever sees STARTED inside a transaction,
 * and finds the lock free, knows that the process died.
 *
 * The kernel drops a killed process's locks only after it has freed its memory. A claim therefore
 * waits a moment for a lock that is held, outside any transaction so as to hold up no other job. If
 * the holder records its end meanwhile, it was alive, and the claim is refused all the same. It
 * waits longer once the run is known to be dead, and only its programs' supervisor is left. */

#include "base/clock.h"
#include "base/memory.h"
#include "repository/encoding.h"
#include "repository/store.h"

#include <inttypes.h>
#include <xxhash.h>

#define TIME_TO_DIE (500 * MILLISECOND)
#define TIME_TO_END_PROGRAMS (10 * SECOND)
#define PROBE_INTERVAL (2 * MILLISECOND)
#define LONGEST_IDENTITY KIB

/* ?1 and ?2 are the file and the job. */
#define UNFINISHED_OF_JOB                                                                          \
    "SELECT id, last_execution, random_id, workdir, status, created, params FROM instances AS i"   \
    " WHERE file = ?1 AND job = ?2 AND " SQL_UNFINISHED

typedef struct {
    repository *store;
    const claim_request *request;
    arena *pool;
    buffer identity, params;
    claim found;       /* its token is that of the instance's last execution, or 0 */
    run_status status; /* of that instance */
    int64_t rival;     /* an open execution whose lock was held when this claim began, or 0 */
    claim other;       /* a live run that an exclusive claim must wait for, or zeros */
    int64_t asked;     /* the instance that was asked for, which may not be the one found */
    hold *lock;        /* or NULL */
    bool waited;       /* for the programs of a killed run that it may overlap */
} claim_attempt;

static sql_values values_of(const claim_attempt *attempt, sql_value values[8])
{
    const claim_request *const request = attempt->request;
    values[0] = sql_text(request->file);
    values[1] = sql_text(request->job);
    values[2] = sql_blob(buffer_slice(&attempt->identity));
    values[3] = sql_text(request->content ?: "");
    values[4] = sql_text(request->series);
    values[5] = sql_text(request->workdir);
    values[6] = sql_integer(request->created);
    values[7] = sql_blob(buffer_slice(&attempt->params));
    return (sql_values){values, 8};
}

static bool take_instance(void *context, const table_row *row)
{
    claim_attempt *const attempt = context;
    attempt->found = (claim){
        .instance = row_integer(row, 0),
        .token = row_integer(row, 1),
        .id = row_text(attempt->pool, row, 2),
        .workdir = row_text(attempt->pool, row, 3),
        .created = row_integer(row, 5),
    };
    attempt->found.params =
        params_unpack(attempt->pool, row_blob(attempt->pool, row, 6), &attempt->found.param_count);
    attempt->status = run_status_parse(row->text(row, 4));
    return false;
}

static bool take_finished(void *context, const table_row *row)
{
    claim_attempt *const attempt = context;
    attempt->found.finished_execution = row_integer(row, 0);
    attempt->found.memo = row_blob(attempt->pool, row, 1);
    attempt->found.superseded = row_integer(row, 2) > attempt->found.finished_execution;
    return false;
}

static bool find_or_add_own(claim_attempt *attempt, error *err)
{
    const char *const find = attempt->request->overlap ? UNFINISHED_OF_JOB
                                 " AND identity = ?3 AND slot = 0"
                                                       : UNFINISHED_OF_JOB " AND identity = ?3";
    static const char find_finished[] =
        "SELECT execution, memo, (SELECT max(execution) FROM finished"
        " WHERE file = ?1 AND job = ?2 AND identity = ?3) FROM finished"
        " WHERE file = ?1 AND job = ?2 AND identity = ?3 AND content = ?4";
    static const char add[] =
        "INSERT INTO instances (file, job, identity, content, series, workdir, created, params,"
        " random_id, status) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, lower(hex(randomblob(16))),"
        " 'PENDING')";
    backend *const db = attempt->store->db;
    sql_value room[8];
    const sql_values values = values_of(attempt, room);
    const claim *const found = &attempt->found;
    return backend_query(db, find, values, take_instance, attempt, err) &&
           (found->instance || !attempt->request->once ||
            backend_query(db, find_finished, values, take_finished, attempt, err)) &&
           (found->instance || found->finished_execution ||
            (attempt->request->content && !*attempt->request->content) ||
            (backend_run(db, add, values, err) &&
             backend_query(db, find, values, take_instance, attempt, err)));
}

/* A lock that cannot be tested will fail the claim when it is taken. */
static bool take_idle_instance(void *context, const table_row *row)
{
    claim_attempt *const attempt = context;
    bool alive = false;
    error untested;
    backend_probe(attempt->store->db, row->text(row, 2), LIVENESS_RUN, &alive, &untested);
    if (!alive && attempt->waited)
        backend_probe(attempt->store->db, row->text(row, 2), LIVENESS_PROGRAMS, &alive, &untested);
    return alive || take_instance(context, row);
}

static bool find_or_add_overlapping(claim_attempt *attempt, error *err)
{
    static const char find[] = UNFINISHED_OF_JOB " AND identity = ?3";
    static const char make_room[] = "UPDATE instances AS i SET slot = id WHERE file = ?1"
                                    " AND job = ?2 AND identity = ?3 AND " SQL_UNFINISHED;
    backend *const db = attempt->store->db;
    sql_value room[8];
    const sql_values values = values_of(attempt, room);
    return backend_query(db, find, values, take_idle_instance, attempt, err) &&
           (attempt->found.instance || attempt->request->only_pending ||
            (backend_run(db, make_room, values, err) && find_or_add_own(attempt, err)));
}

/* An instance that was first asked for by its date joins the first series that asks for it. */
static bool add_execution(const claim_attempt *attempt, const claim *of, run_status status,
                          int64_t *number, error *err)
{
    static const char add[] =
        "INSERT INTO executions (instance, file, job, params, started, status)"
        " SELECT id, file, job, " SQL_IF("?5 != 0", "?4",
                                         "params") ", ?3, ?2"
                                                   " FROM instances WHERE id = ?1 RETURNING id";
    backend *const db = attempt->store->db;
    const sql_value instance = sql_integer(of->instance), name = sql_text(run_status_name(status));
    return backend_integer(db, add,
                           SQL_VALUES(instance, name, sql_integer(clock_wall()),
                                      sql_blob(buffer_slice(&attempt->params)),
                                      sql_integer(of->own)),
                           number, err) &&
           backend_run(db,
                       "UPDATE instances SET status = ?2, last_execution = ?3,"
                       " content = coalesce(nullif(?4, ''), content), series = coalesce(series, ?5)"
                       " WHERE id = ?1",
                       SQL_VALUES(instance, name, sql_integer(*number),
                                  sql_text(of->own ? attempt->request->content : NULL),
                                  sql_text(attempt->request->series)),
                       err);
}

/* An instance that has to wait gets an execution that is PENDING, so that `status` shows it. */
static bool prefer_older(claim_attempt *attempt, error *err)
{
    const claim_request *const request = attempt->request;
    const claim own = attempt->found;
    int64_t number = 0;
    return backend_query(attempt->store->db,
                         UNFINISHED_OF_JOB " AND series = ?3 AND (id < ?4 OR ?4 = 0) ORDER BY id",
                         SQL_VALUES(sql_text(request->file), sql_text(request->job),
                                    sql_text(request->series), sql_integer(own.instance)),
                         take_instance, attempt, err) &&
           (!own.instance || own.token || attempt->found.own ||
            add_execution(attempt, &own, STATUS_PENDING, &number, err));
}

static bool find_by_number(claim_attempt *attempt, int64_t instance, error *err)
{
    const claim_request *const request = attempt->request;
    return backend_query(
        attempt->store->db, UNFINISHED_OF_JOB " AND id = ?3",
        SQL_VALUES(sql_text(request->file), sql_text(request->job), sql_integer(instance)),
        take_instance, attempt, err);
}

static bool choose_instance(claim_attempt *attempt, error *err)
{
    const claim_request *const request = attempt->request;
    if (request->instance)
        return find_by_number(attempt, request->instance, err);
    if (attempt->asked)
        return find_by_number(attempt, attempt->asked, err) &&
               (!request->series || prefer_older(attempt, err));
    if (request->overlap ? !find_or_add_overlapping(attempt, err)
                         : !request->only_pending && !find_or_add_own(attempt, err))
        return false;
    attempt->asked = attempt->found.instance;
    attempt->found.own = attempt->found.instance != 0;
    if (request->series && !prefer_older(attempt, err))
        return false;
    if (request->only_pending && !request->overlap && attempt->status != STATUS_PENDING)
        attempt->found = (claim){0};
    return true;
}

static bool refuse_busy(const claim_attempt *attempt, error *err)
{
    const int64_t execution = attempt->rival ?: attempt->found.token;
    const bool waits = attempt->request->series && !attempt->found.own;
    error_set(err, ERROR_BUSY, "%s: %s, as execution %" PRId64, attempt->request->job,
              waits ? "an earlier instance is still running"
                    : "already running with these parameters",
              execution);
    return error_hint(err, waits
                               ? "this one is recorded, and will run after it"
                               : "wait for that run to end; `batchrun status` shows how far it is");
}

/* Leaves `lock` NULL if another process has the instance. */
static bool lock_instance(claim_attempt *attempt, error *err)
{
    const bool rival_ended = attempt->rival && (attempt->found.token != attempt->rival ||
                                                attempt->status != STATUS_STARTED);
    return rival_ended ||
           backend_acquire(attempt->store->db, attempt->found.id, &attempt->lock, err);
}

static bool inherit_steps(const claim_attempt *attempt, int64_t execution, error *err)
{
    static const char copy[] =
        "INSERT INTO steps (execution, name, status, read, filtered, skipped, written,"
        " checkpoint, results, starts, route, bytes_done, bytes_total, rejects)"
        " SELECT ?1, name, status, read, filtered, skipped, written, checkpoint, results,"
        " starts, " SQL_IF(
            "amended != 0", "amended_route",
            "route") ","
                     " bytes_done, bytes_total, rejects"
                     " FROM steps WHERE execution = ?2 AND forgotten = 0 ORDER BY id";
    repository *const store = attempt->store;
    const int64_t last = attempt->found.token;
    return (attempt->status != STATUS_STARTED ||
            store_end_execution(store, last, STATUS_FAILED, 0, NULL, err)) &&
           backend_run(store->db, copy, SQL_VALUES(sql_integer(execution), sql_integer(last)),
                       err) &&
           backend_run(store->db,
                       "DELETE FROM partitions WHERE instance = ?1"
                       " AND step NOT IN (SELECT name FROM steps WHERE execution = ?2)",
                       SQL_VALUES(sql_integer(attempt->found.instance), sql_integer(execution)),
                       err) &&
           store_drop_checkpoints(store, last, err);
}

static bool start_execution(const claim_attempt *attempt, claim *held, error *err)
{
    const int64_t last = attempt->found.token;
    held->lock = attempt->lock->descriptor;
    held->resumed = attempt->status != STATUS_PENDING;
    held->killed = attempt->status == STATUS_STARTED ? last : 0;
    if (!add_execution(attempt, held, STATUS_STARTED, &held->token, err))
        return false;
    if (held->resumed)
        return inherit_steps(attempt, held->token, err);
    return !last || backend_run(attempt->store->db, "DELETE FROM executions WHERE id = ?1",
                                SQL_VALUES(sql_integer(last)), err);
}

static bool refuse_overlap(const claim_attempt *attempt, error *err)
{
    error_set(err, ERROR_BUSY, "%s: already running, as execution %" PRId64, attempt->request->job,
              attempt->other.token);
    return error_hint(err, "runs of a scheduled job never overlap; try again when it has ended");
}

/* A firing that has to wait records nothing, and so stays due. */
static bool may_choose(claim_attempt *attempt, bool *open, error *err)
{
    const claim_request *const request = attempt->request;
    attempt->found = attempt->other = (claim){0};
    attempt->asked = 0;
    *open = true;
    return store_lock_file(attempt->store, request->file, request->job, err) &&
           (!request->firing ||
            store_check_firing(attempt->store, request, open, &attempt->asked, err)) &&
           (!request->exclusive || !*open ||
            store_find_running(attempt->store, request->file, request->job, attempt->pool,
                               &attempt->other, err));
}

/* A day that has to wait is kept, as it is behind an older one. Any other instance is not. */
static bool wait_for_other(claim_attempt *attempt, error *err)
{
    const claim *const own = &attempt->found;
    const bool kept = attempt->request->series && !attempt->request->firing;
    int64_t number = 0;
    const bool ok =
        kept ? !own->own || own->token || add_execution(attempt, own, STATUS_PENDING, &number, err)
             : refuse_overlap(attempt, err);
    return backend_end(attempt->store->db, ok, err) && refuse_overlap(attempt, err);
}

static bool tell_schedule(const claim_attempt *attempt, const claim *held, error *err)
{
    const claim_request *const request = attempt->request;
    const bool started = attempt->lock != NULL;
    if (started && request->exclusive &&
        !store_note_busy(attempt->store, held->instance, true, err))
        return false;
    if (!request->firing || (held->instance && !started))
        return true;
    return store_tie_firing(attempt->store, request, attempt->asked ?: held->instance, held->token,
                            err);
}

/* What it recorded is committed even if the instance is busy. */
static bool try_claim(claim_attempt *attempt, claim *held, error *err)
{
    backend *const db = attempt->store->db;
    if (!backend_begin_write(db, err))
        return false;
    bool open = false;
    bool ok = may_choose(attempt, &open, err) && (!open || choose_instance(attempt, err));
    const int64_t chosen = attempt->found.instance;
    if (ok && chosen && attempt->other.instance &&
        (attempt->request->firing || attempt->other.instance != chosen))
        return wait_for_other(attempt, err);
    ok = ok && (!chosen || lock_instance(attempt, err));
    *held = attempt->found;
    ok = ok && (!attempt->lock || start_execution(attempt, held, err)) &&
         (!open || tell_schedule(attempt, held, err));
    const bool busy = !attempt->lock && (attempt->found.instance || attempt->rival);
    return backend_end(db, ok, err) && (!busy || refuse_busy(attempt, err));
}

/* Returns true once the lock is free. If it stays held, `err` is left as it was. */
static bool outlast_holder(claim_attempt *attempt, error *err)
{
    const bool same = !attempt->other.id || attempt->other.instance == attempt->found.instance;
    const char *const id = same ? attempt->found.id : attempt->other.id;
    attempt->rival = same && attempt->status == STATUS_STARTED ? attempt->found.token : 0;
    backend *const db = attempt->store->db;
    for (const int64_t start = clock_steady();; clock_sleep(PROBE_INTERVAL)) {
        const int64_t waited = clock_steady() - start;
        bool run = false, programs = false;
        if (!backend_probe(db, id, LIVENESS_RUN, &run, err) ||
            (!run && !backend_probe(db, id, LIVENESS_PROGRAMS, &programs, err)))
            return false;
        if (!run && !programs)
            return true;
        if (waited >= (run ? TIME_TO_DIE : TIME_TO_END_PROGRAMS))
            return false;
    }
}

/* A run that may overlap has no rival: if the instance is still taken, it goes on to another. */
static bool claim_after_waiting(claim_attempt *attempt, claim *held, error *err)
{
    const bool outlasted = outlast_holder(attempt, err);
    attempt->waited = attempt->request->overlap && !attempt->request->instance;
    if (attempt->waited)
        attempt->rival = 0;
    return (outlasted || attempt->waited) && try_claim(attempt, held, err);
}

/* A server's index has no room for long values. */
static void pack_identity(buffer *out, const claim_request *request)
{
    params_pack_identity(out, request->params, request->param_count);
    if (out->size <= LONGEST_IDENTITY)
        return;
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(out->data, out->size));
    out->size = LONGEST_IDENTITY;
    buffer_add(out, &digest, sizeof digest);
}

bool store_lock_file(repository *store, const char *file, const char *job, error *err)
{
    const sql_values values = SQL_VALUES(sql_text(file), sql_text(job));
    return !store->shared ||
           (backend_run(store->db, "SELECT take_turn('file', ?1)", values, err) &&
            (!job || backend_run(store->db, UNFINISHED_OF_JOB " FOR NO KEY UPDATE", values, err)));
}

bool store_claim(repository *store, const claim_request *request, arena *pool, claim *held,
                 error *err)
{
    claim_attempt attempt = {.store = store, .request = request, .pool = pool};
    pack_identity(&attempt.identity, request);
    params_pack(&attempt.params, request->params, request->param_count);
    const bool claimed = try_claim(&attempt, held, err) ||
                         (err->class == ERROR_BUSY && claim_after_waiting(&attempt, held, err));
    buffer_free(&attempt.identity);
    buffer_free(&attempt.params);
    if (claimed && attempt.lock)
        attempt.lock->token = held->token;
    if (claimed)
        return true;
    backend_release(store->db, attempt.lock);
    *held = (claim){0};
    return store_refuse(store, err);
}
