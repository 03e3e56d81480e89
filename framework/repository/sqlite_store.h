/* The job repository on SQLite: what its files share. Nothing outside this folder includes this. */
#pragma once

#include "repository/database.h"
#include "repository/partitions.h"

/* The condition of the index `unfinished_instances`, on `instances AS i`. */
#define SQL_UNFINISHED "i.status NOT IN ('COMPLETED', 'ABANDONED')"

/* What stands behind a claim. */
typedef struct lease {
    struct lease *next;
    int64_t token;
    int lock, programs_lock;
} lease;

typedef struct {
    repository base;
    arena pool;
    database db;
    const char *lock_path;
    bool empty; /* opened for reading, and there are no tables to read */
    lease *leases;
} sqlite_store;

static inline sqlite_store *sqlite_store_of(repository *base)
{
    return (sqlite_store *)base;
}

/* Returns false. If the failure in `err` came from a damaged file, makes it a refusal with a cure.
 * For operations that come before any work. */
bool sqlite_store_refuse(const sqlite_store *store, error *err);

/* Within a write transaction: ends an execution and its open steps. An `ended` of 0 means that it
 * was killed. `cause` may be NULL. */
bool sqlite_store_end_execution(sqlite_store *store, int64_t execution, run_status status,
                                int64_t ended, const error *cause, error *err);
/* Within a write transaction. */
bool sqlite_store_drop_checkpoints(sqlite_store *store, int64_t execution, error *err);
/* Unlocks the instance, if this token has a lease. */
void sqlite_store_release(sqlite_store *store, int64_t token);

/* Within a transaction: the instance, token and id of a live run of the job, or zeros. */
bool sqlite_store_find_running(sqlite_store *store, const char *file, const char *job, arena *pool,
                               claim *found, error *err);
/* Within a claim's transaction: whether its firing is still to be done, and which instance that
 * resumes, or 0. */
bool sqlite_store_check_firing(sqlite_store *store, const claim_request *request, bool *open,
                               int64_t *instance, error *err);
/* Within a claim's transaction: settles the fire time. Both numbers are 0 if nothing has to run. */
bool sqlite_store_tie_firing(sqlite_store *store, const claim_request *request, int64_t instance,
                             int64_t execution, error *err);
/* Within a write transaction: tells the job's schedule, if it has one, that a run begins or ends.
 */
bool sqlite_store_note_busy(sqlite_store *store, int64_t instance, bool busy, error *err);

/* Within a write transaction. Returns NULL if the token is no longer the instance's. */
lease *sqlite_store_check_token(sqlite_store *store, const claim *held, error *err);
/* Within a write transaction. `step` may be NULL for all of the instance's. */
bool sqlite_store_drop_partitions(sqlite_store *store, int64_t instance, const char *step,
                                  error *err);
/* A checkpoint, and the question whether to stop, for the claim on a partition. */
bool sqlite_store_save_partition(sqlite_store *store, const claim *held, const step_record *record,
                                 error *err);
bool sqlite_store_partition_unwanted(sqlite_store *store, const claim *held, bool *unwanted,
                                     error *err);

/* The operations of partitions.h. */
bool sqlite_store_plan_partitions(repository *base, const claim *held, const partition_plan *plan,
                                  error *err);
bool sqlite_store_open_partitions(repository *base, const claim *held, const char *step, bool open,
                                  error *err);
bool sqlite_store_list_partitions(repository *base, int64_t instance, const char *step, bool whole,
                                  arena *pool, partition_record **records, size_t *count,
                                  error *err);
bool sqlite_store_take_partition(repository *base, const partition_request *request, arena *pool,
                                 partition_claim *taken, error *err);
bool sqlite_store_leave_partition(repository *base, const claim *held, error *err);

/* The operations of repository.h. */
bool sqlite_store_schedules(repository *base, const char *file, const char *job, const char *track,
                            arena *pool, schedule_record **records, size_t *count, error *err);
bool sqlite_store_change_schedules(repository *base, const char *file,
                                   const schedule_change *changes, size_t count, error *err);
bool sqlite_store_claim(repository *base, const claim_request *request, arena *pool, claim *held,
                        error *err);
bool sqlite_store_load_steps(repository *base, const claim *held, arena *pool, step_record **steps,
                             size_t *count, error *err);
bool sqlite_store_checkpoint(repository *base, const claim *held, const step_record *steps,
                             size_t count, error *err);
bool sqlite_store_complete(repository *base, const claim *held, const completion *outcome,
                           error *err);
bool sqlite_store_carried(repository *base, const claim *held, const char *step, const char *scope,
                          arena *pool, const char **value, error *err);
bool sqlite_store_mark_running(repository *base, const claim *held, const char *step,
                               int64_t started, error *err);
bool sqlite_store_stop_requested(repository *base, const claim *held, bool *requested, error *err);
bool sqlite_store_request_stop(repository *base, int64_t execution, error *err);
bool sqlite_store_purge(repository *base, const char *file, const char *job, int64_t before,
                        uint64_t *instances, error *err);
bool sqlite_store_load_note(repository *base, note_key key, arena *pool, batchrun_slice *note,
                            error *err);
bool sqlite_store_save_note(repository *base, note_key key, batchrun_slice note, error *err);
bool sqlite_store_executions(repository *base, const execution_filter *filter,
                             execution_visitor *visit, void *context, error *err);

/* Reads read, filtered, skipped and written from four columns in a row. */
step_counters sqlite_store_counters(sqlite3_stmt *row, int first_column);
/* Likewise bytes_done, bytes_total and rejects. */
step_details sqlite_store_details(arena *pool, sqlite3_stmt *row, int first_column);
