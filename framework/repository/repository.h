/* The job repository: instances, their executions, and the checkpoints of their steps.
 *
 * It is a set of operations, each atomic and durable when it returns, so that any database can
 * serve them. One whose connection drops is tried again. Any thread may call them. Results live in
 * the arena passed. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/resources.h"
#include "repository/schedules.h"

#include <batchrun/plugin.h>
#include <pthread.h>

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

/* What a step records only so that it can be shown. */
typedef struct {
    uint64_t bytes_done, bytes_total; /* of its input; 0 if not known */
    const char *rejects;              /* the absolute path of that file, or NULL */
} step_details;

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
    int64_t created;     /* the instant that its relative dates count from; likewise */
    const char *series;  /* its older unfinished instances are claimed first; or NULL */
    bool once;           /* a completed instance with a memo counts as this one */
    /* And only if it had this content; or NULL. The empty text resumes an instance with the content
     * that it has, and never adds one. */
    const char *content;
    bool exclusive;                /* it is busy while any instance of the job runs */
    const schedule_firing *firing; /* or NULL */
    /* Instances that are running are passed over, so there may be several with these values. With
     * `only_pending`, one that is not running is claimed, and none is added. */
    bool overlap;
    /* In place of the instance with these values: */
    bool only_pending; /* the oldest of the series, if it has never run */
    int64_t instance;  /* this one, unless it is 0 or finished */
} claim_request;

/* The right to run an instance, held until `repository_complete` or the end of the process.
 * If there was nothing to claim, its token is 0. */
typedef struct {
    int64_t instance;
    int64_t token;       /* the execution's number; a write with an older token is refused */
    const char *id;      /* the instance's 32 random hex digits */
    const char *workdir; /* as stored with the instance */
    bool resumed;        /* the instance has had an execution before */
    int64_t killed;      /* that execution, if its process died; or 0 */
    bool own;            /* it has the request's values */
    int64_t created;
    const stored_param *params; /* as the instance was first asked for */
    size_t param_count;
    /* If the instance has completed and runs only once: */
    int64_t finished_execution;
    batchrun_slice memo;
    bool superseded;   /* one with the same values and another content has finished since */
    int lock;          /* a borrowed descriptor, or -1; a copy of it keeps the next claim waiting */
    int64_t partition; /* unless it is 0, the claim is on the partition of this id; partitions.h */
} claim;

typedef struct {
    const char *name;
    run_status status;
    step_counters counters;
    batchrun_slice checkpoint; /* the engine's; may be empty */
    step_results results;
    const char *route; /* where the job goes from it; NULL until that is decided */
    int64_t starts;    /* how often it has been started */
    int64_t started;   /* wall clock, in this execution; or 0 */
    step_details details;
    resource_use used; /* likewise */
} step_record;

/* What the next execution finds in place of a step's record. */
typedef struct {
    const char *name;
    bool forgotten;
    const char *route; /* or NULL */
} step_amendment;

typedef struct {
    run_status status;  /* COMPLETED, FAILED, STOPPED or ABANDONED */
    bool abandon;       /* the instance, whatever the execution's status */
    const error *cause; /* or NULL */
    const step_amendment *amendments;
    size_t amendment_count;
    batchrun_slice memo; /* if not empty, outlasts the instance's history */
} completion;

typedef struct {
    const char *name;
    run_status status;
    step_counters counters;
    int64_t started, ended; /* wall clock, in this execution; 0 if it did not start or end here */
    step_results results;
    step_details details;
    resource_use used; /* in this execution; zeros if it did not run here */
} step_report;

/* An execution whose process died is reported as FAILED, with `killed` set, as is its open step. */
typedef struct {
    const char *job;
    int64_t instance, execution;
    run_status status, instance_status;
    bool killed;
    const char *series;     /* the instance's, or NULL */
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
    bool without_steps;
    /* With `latest`: */
    size_t limit;   /* this many in place of one, newest first */
    int64_t before; /* only those with a lower number, if not 0 */
} execution_filter;

/* Names what a job has noted to save itself time. Losing a note changes no result. */
typedef struct {
    const char *file, *job, *subject;
} note_key;

typedef struct repository repository;

/* The report is valid during the call, which must not use the repository. */
typedef void execution_visitor(void *context, const execution_report *report);

typedef enum { REPOSITORY_READ, REPOSITORY_WRITE } repository_access;

struct queue_storage;

/* Opens the state on a database server, whose code lies above this folder. */
typedef struct state_server {
    /* As `repository_open`. `folder` is where work files go by default. */
    repository *(*open)(const char *url, const char *folder, repository_access, error *);
    /* As `queue_storage_open`. */
    bool (*open_queues)(const char *url, bool create, struct queue_storage **, error *);
} state_server;

struct repository {
    struct backend *db;
    /* Does the work of `repository_checkpoint`. A test may put its own function around it. */
    bool (*checkpoint)(repository *, const claim *, const step_record *, size_t, error *);
    void *checkpoint_context;
    pthread_mutex_t lock; /* held during each operation */
    arena pool;
    const char *location;    /* a path; or a URL, which may hold a password */
    const char *folder;      /* where work files go by default */
    batchrun_list own_files; /* absolute paths that no step may open or replace; state first */
    /* It is on a server, so a claim is a lease, and a run that has lost one may still be going. */
    bool shared;
};

/* What follows the state file's name in those of the files beside it. */
#define STATE_LOCK_SUFFIX ".lock"
#define STATE_QUEUES_SUFFIX ".queues"

/* `location` is the absolute path of a state file. For writing, it is made or migrated as needed.
 * For reading, a missing one is an empty repository and stays missing. A file of a newer version or
 * of another program is left untouched, with ERROR_USAGE. NULL on failure. */
repository *repository_open(const char *location, repository_access access, error *err);

/* The same, but a URL is opened by `server`, with `folder` for work files. */
repository *repository_open_at(const state_server *server, const char *location, const char *folder,
                               repository_access access, error *err);

/* Starts an execution of the unfinished instance with these values, or of a new one, or of an older
 * one of its series. Fails with ERROR_BUSY while another live process holds the one that is due; a
 * new instance is recorded all the same. */
bool repository_claim(repository *store, const claim_request *request, arena *pool, claim *held,
                      error *err);
/* The last record saved for each step of the instance. */
bool repository_load_steps(repository *store, const claim *held, arena *pool, step_record **steps,
                           size_t *count, error *err);
/* Replaces the records of these steps together. One saved as PENDING is forgotten. */
bool repository_checkpoint(repository *store, const claim *held, const step_record *steps,
                           size_t count, error *err);
/* Records a step as STARTED, unless this execution has saved it already. */
bool repository_mark_running(repository *store, const claim *held, const char *step,
                             int64_t started, error *err);
/* Ends the execution, and gives up the claim. A step that is still STARTED gets its status too, and
 * so does the instance. The checkpoints of a completed or abandoned instance are dropped. */
bool repository_complete(repository *store, const claim *held, const completion *outcome,
                         error *err);
/* The value that the job's completed instances last carried over for a step and scope, or NULL. */
bool repository_carried(repository *store, const claim *held, const char *step, const char *scope,
                        arena *pool, const char **value, error *err);
bool repository_request_stop(repository *store, int64_t execution, error *err);
/* Also true once another run has taken over. This renews the process's leases, so whoever has a
 * claim must ask a few times a second. */
bool repository_stop_requested(repository *store, const claim *held, bool *requested, error *err);
/* Keeps a new name of 15 random hex digits alive for as long as the claim. */
bool repository_hold_name(repository *store, const claim *held, const char *name, error *err);
/* Visits the matching executions, oldest first. */
bool repository_executions(repository *store, const execution_filter *filter,
                           execution_visitor *visit, void *context, error *err);
/* Drops the history of the instances that finished before an instant, except each job's last
 * success. `job` may be NULL for all of the file's. Memos and carried values stay. */
bool repository_purge(repository *store, const char *file, const char *job, int64_t before,
                      uint64_t *instances, error *err);
/* Gives no bytes if there is no such note. */
bool repository_load_note(repository *store, note_key key, arena *pool, batchrun_slice *note,
                          error *err);
bool repository_save_note(repository *store, note_key key, batchrun_slice note, error *err);
/* The records of one track. `job` may be NULL for all of the file's. */
bool repository_schedules(repository *store, const char *file, const char *job, const char *track,
                          arena *pool, schedule_record **records, size_t *count, error *err);
/* A change that another process has overtaken is passed over. */
bool repository_change_schedules(repository *store, const char *file,
                                 const schedule_change *changes, size_t count, error *err);
/* Accepts NULL. */
void repository_close(repository *store);
