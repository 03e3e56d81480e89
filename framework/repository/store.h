/* What the files that carry out the repository's operations share. */
#pragma once

#include "repository/backend.h"
#include "repository/exports.h"
#include "repository/partitions.h"

/* The condition of the index `unfinished_instances`, on `instances AS i`. */
#define SQL_UNFINISHED "i.status NOT IN ('COMPLETED', 'ABANDONED')"

/* A repository that owns `db`. Whoever opens it fills in the rest. */
repository *store_new(backend *db);
/* Returns false. If the failure in `err` came from a damaged file, makes it a refusal with a cure.
 * For operations that come before any work. */
bool store_refuse(const repository *store, error *err);

/* ---- Within a write transaction ---- */

/* Keeps out all other claims and changes of schedules for this job file. Unless `job` is NULL, also
 * keeps that job's runs from committing. */
bool store_lock_file(repository *store, const char *file, const char *job, error *err);
/* Fails if the token is no longer the instance's. Otherwise it stays so until the commit. */
bool store_check_token(repository *store, const claim *held, error *err);
/* Ends an execution and its open steps. An `ended` of 0 means that it was killed. `cause` may be
 * NULL. */
bool store_end_execution(repository *store, int64_t execution, run_status status, int64_t ended,
                         const error *cause, error *err);
bool store_drop_checkpoints(repository *store, int64_t execution, error *err);
/* `step` may be NULL for all of the instance's. */
bool store_drop_partitions(repository *store, int64_t instance, const char *step, error *err);
/* For an instance that finishes. Its receipts are `kept` if it has completed. */
bool store_settle_exports(repository *store, int64_t instance, bool kept, error *err);
/* The instance, token and id of a live run of the job, or zeros. */
bool store_find_running(repository *store, const char *file, const char *job, arena *pool,
                        claim *found, error *err);
/* Whether a claim's firing is still to be done, and which instance that resumes, or 0. */
bool store_check_firing(repository *store, const claim_request *request, bool *open,
                        int64_t *instance, error *err);
/* Settles a claim's fire time. Both numbers are 0 if nothing has to run. */
bool store_tie_firing(repository *store, const claim_request *request, int64_t instance,
                      int64_t execution, error *err);
/* Tells the job's schedule, if it has one, that a run begins or ends. */
bool store_note_busy(repository *store, int64_t instance, bool busy, error *err);

/* ---- The operations. One that has failed may be called again. ---- */

bool store_claim(repository *store, const claim_request *request, arena *pool, claim *held,
                 error *err);
bool store_load_steps(repository *store, const claim *held, arena *pool, step_record **steps,
                      size_t *count, error *err);
bool store_checkpoint(repository *store, const claim *held, const step_record *steps, size_t count,
                      error *err);
bool store_complete(repository *store, const claim *held, const completion *outcome, error *err);
bool store_carried(repository *store, const claim *held, const char *step, const char *scope,
                   arena *pool, const char **value, error *err);
bool store_take_export(repository *store, const claim *held, const char *step, const char *scope,
                       arena *pool, export_turn *turn, error *err);
bool store_load_export(repository *store, const claim *held, const char *step, arena *pool,
                       export_state *state, error *err);
bool store_save_export(repository *store, const claim *held, const char *step,
                       batchrun_slice receipt, error *err);
bool store_mark_running(repository *store, const claim *held, const char *step, int64_t started,
                        error *err);
bool store_stop_requested(repository *store, const claim *held, bool *requested, error *err);
bool store_request_stop(repository *store, int64_t execution, error *err);
/* Adds to `*instances`. */
bool store_purge(repository *store, const char *file, const char *job, int64_t before,
                 uint64_t *instances, error *err);
bool store_load_note(repository *store, note_key key, arena *pool, batchrun_slice *note,
                     error *err);
bool store_save_note(repository *store, note_key key, batchrun_slice note, error *err);
/* This one recovers by itself, so that it visits nothing twice. */
bool store_executions(repository *store, const execution_filter *filter, execution_visitor *visit,
                      void *context, error *err);
bool store_schedules(repository *store, const char *file, const char *job, const char *track,
                     arena *pool, schedule_record **records, size_t *count, error *err);
bool store_change_schedules(repository *store, const char *file, const schedule_change *changes,
                            size_t count, error *err);

bool store_plan_partitions(repository *store, const claim *held, const partition_plan *plan,
                           error *err);
bool store_open_partitions(repository *store, const claim *held, const char *step, bool open,
                           error *err);
bool store_list_partitions(repository *store, int64_t instance, const char *step, bool whole,
                           arena *pool, partition_record **records, size_t *count, error *err);
bool store_take_partition(repository *store, const partition_request *request, arena *pool,
                          partition_claim *taken, error *err);
bool store_leave_partition(repository *store, const claim *held, error *err);
/* A checkpoint, an empty one, and the question whether to stop, for the claim on a partition. */
bool store_save_partition(repository *store, const claim *held, const step_record *record,
                          error *err);
bool store_check_partition(repository *store, const claim *held, error *err);
bool store_partition_unwanted(repository *store, const claim *held, bool *unwanted, error *err);

/* Reads read, filtered, skipped and written from four columns in a row. */
step_counters store_counters(const table_row *row, int first_column);
/* Likewise bytes_done, bytes_total and rejects. */
step_details store_details(arena *pool, const table_row *row, int first_column);
