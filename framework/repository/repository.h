/* The job repository: instances, their executions, and the checkpoints of their steps.
 *
 * It is a set of operations, each atomic and durable when it returns, so that any database can
 * serve them. One thread at a time may use a repository. Results live in the arena passed. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <batchrun/plugin.h>

typedef enum {
    STATUS_PENDING,
    STATUS_STARTED,
    STATUS_COMPLETED,
    STATUS_FAILED,
    STATUS_STOPPED,
    STATUS_ABANDONED,
} run_status;

const char *run_status_name(run_status status);

/* Totals for the instance. */
typedef struct {
    uint64_t read, filtered, skipped, written;
} step_counters;

typedef struct {
    const char *key, *value;
    /* Unless it is empty, the value is carried over under this scope if the instance completes. */
    const char *scope;
} step_result;

typedef struct {
    const step_result *items;
    size_t count;
} step_results;

/* Parameter values may hold any bytes but NUL. */
typedef struct {
    const char *name;
    const char *value;
    bool identifying;
} stored_param;

typedef struct {
    const char *file; /* the job file's name */
    const char *job;
    const stored_param *params; /* the identifying ones, in any order, say which instance */
    size_t param_count;
    const char *workdir; /* absolute; stored if the instance is new */
} claim_request;

/* The right to run an instance, held until `repository_complete` or the end of the process. */
typedef struct {
    int64_t instance;
    int64_t token;       /* the execution's number; a write with an older token is refused */
    const char *id;      /* the instance's 32 random hex digits */
    const char *workdir; /* as stored with the instance */
    bool resumed;        /* the instance has had an execution before */
    int lock; /* a borrowed descriptor, or -1; a copy of it keeps the next claim waiting */
} claim;

typedef struct {
    const char *name;
    int64_t partition; /* 0 unless the step is partitioned */
    run_status status;
    step_counters counters;
    batchrun_slice checkpoint; /* the engine's; may be empty */
    step_results results;
} step_record;

typedef struct {
    const char *name;
    run_status status;
    step_counters counters; /* summed over partitions */
    int64_t started, ended; /* wall clock, in this execution; 0 if it did not start or end here */
    step_results results;
} step_report;

/* An execution whose process died is reported as FAILED, with `killed` set, as is its open step. */
typedef struct {
    const char *job;
    int64_t instance, execution;
    run_status status, instance_status;
    bool killed;
    int64_t started, ended; /* wall clock; `ended` is 0 while it runs and if it was killed */
    const char *message;    /* why it failed, or NULL */
    const char *hint;       /* or NULL */
    const stored_param *params;
    size_t param_count;
    /* As they stood at the execution's end, in the order in which the instance first saved them.
     * Steps that earlier executions completed are among them. */
    const step_report *steps;
    size_t step_count;
} execution_report;

typedef struct {
    const char *file;
    const char *job;            /* or NULL for all of the file's */
    const stored_param *params; /* values that an execution must have */
    size_t param_count;
    int64_t execution; /* only this one, if not 0 */
    bool latest;       /* only the newest that matches */
    bool unfinished;   /* only the newest of each instance that is not completed or abandoned */
    bool completed;    /* only COMPLETED ones */
} execution_filter;

typedef struct repository repository;

/* The report is valid during the call, which must not use the repository. */
typedef void execution_visitor(void *context, const execution_report *report);

typedef struct {
    bool (*claim)(repository *, const claim_request *, arena *, claim *, error *);
    bool (*load_steps)(repository *, const claim *, arena *, step_record **, size_t *, error *);
    bool (*checkpoint)(repository *, const claim *, const step_record *, size_t, error *);
    bool (*complete)(repository *, const claim *, run_status, bool, const error *, error *);
    bool (*executions)(repository *, const execution_filter *, execution_visitor *, void *,
                       error *);
    bool (*carried)(repository *, const claim *, const char *, const char *, arena *, const char **,
                    error *);
    void (*close)(repository *);
} repository_operations;

struct repository {
    const repository_operations *operations;
    const char *folder;      /* where work files go by default */
    batchrun_list own_files; /* absolute paths that no step may open or replace */
};

typedef enum { REPOSITORY_READ, REPOSITORY_WRITE } repository_access;

/* `location` is the absolute path of a state file. For writing, it is made or migrated as needed.
 * For reading, a missing one is an empty repository and stays missing. A file of a newer version or
 * of another program is left untouched, with ERROR_USAGE. NULL on failure. */
repository *repository_open(const char *location, repository_access access, error *err);

/* Starts an execution of the unfinished instance with these values, or of a new one. Fails with
 * ERROR_BUSY, recording nothing, while another live process holds that instance. */
static inline bool repository_claim(repository *store, const claim_request *request, arena *pool,
                                    claim *held, error *err)
{
    return store->operations->claim(store, request, pool, held, err);
}

/* The last record saved for each step and partition of the instance. */
static inline bool repository_load_steps(repository *store, const claim *held, arena *pool,
                                         step_record **steps, size_t *count, error *err)
{
    return store->operations->load_steps(store, held, pool, steps, count, err);
}

/* Replaces the records of these steps together. One saved as PENDING is forgotten. */
static inline bool repository_checkpoint(repository *store, const claim *held,
                                         const step_record *steps, size_t count, error *err)
{
    return store->operations->checkpoint(store, held, steps, count, err);
}

/* Ends the execution with COMPLETED, FAILED, STOPPED or ABANDONED, and gives up the claim. A step
 * that is still STARTED gets that status too, and so does the instance, unless `abandon` makes it
 * ABANDONED. The checkpoints of a completed or abandoned instance are dropped. `cause` may be NULL.
 */
static inline bool repository_complete(repository *store, const claim *held, run_status status,
                                       bool abandon, const error *cause, error *err)
{
    return store->operations->complete(store, held, status, abandon, cause, err);
}

/* The value that the job's completed instances last carried over for a step and scope, or NULL. */
static inline bool repository_carried(repository *store, const claim *held, const char *step,
                                      const char *scope, arena *pool, const char **value,
                                      error *err)
{
    return store->operations->carried(store, held, step, scope, pool, value, err);
}

/* Visits the matching executions, oldest first. */
static inline bool repository_executions(repository *store, const execution_filter *filter,
                                         execution_visitor *visit, void *context, error *err)
{
    return store->operations->executions(store, filter, visit, context, err);
}

static inline void repository_close(repository *store)
{
    if (store)
        store->operations->close(store);
}
