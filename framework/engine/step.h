/* A step of a running job: the data that the engine's files share. */
#pragma once

#include "base/executor.h"
#include "base/turnstile.h"
#include "engine/checkpoint.h"
#include "engine/listener.h"
#include "engine/watcher.h"
#include "io/child_supervisor.h"
#include "io/ledger.h"
#include "io/splitter.h"
#include "spec/spec.h"

/* What a step knows of the execution that it is part of. */
typedef struct execution {
    const job_spec *job;
    const job_spec *outermost;     /* whose instance it is */
    const struct execution *outer; /* of the step that runs this job; or NULL */
    const char *prefix;            /* of the names of its steps */
    bind_scope scope;
    job_settings settings;
    unsigned threads; /* overrides every step's, unless 0 */
    unsigned share;   /* among how many steps the threads and the memory are divided */
    /* What the libraries take that the steps prepared so far load; NULL if it is not counted. */
    atomic_size_t *libraries;
    const executor *executor;
    const atomic_int *stop;
    job_listener listener;
    pthread_mutex_t *listening;
    watcher *watching;
    repository *store; /* NULL while a job is only being checked or previewed */
    int64_t today;     /* from which the relative dates of nested jobs count */
    const char *state; /* the state file, for a preview */
    claim held;
    work_folder folder;
    bool transient;                 /* the step is a hook, of which the repository keeps nothing */
    const char *status_json;        /* for a hook */
    const component_plan *stand_in; /* takes the place of the writers, in a preview; or NULL */
    supervisor *children;           /* NULL if no instance is claimed, as in a preview */
    bool input_archived;            /* so a file that now has its name is another instance's */
    bool forced;                    /* by --fresh --force */
    bool in_partition;              /* its step is run for one partition, whose claim `held` is */
    /* How often this command has gone back to a checkpoint; NULL if it cannot. */
    const batchrun_tries *setbacks;
} execution;

/* One component of a step. */
typedef struct {
    batchrun_run run;
    batchrun_schema received, emitted;
    batchrun_list added; /* the names given to the host's add_field */
    unsigned traits;
    size_t branch; /* the index of the component that starts its branch; 0 outside of any */
    /* A writer that already has the records that are being read again for another's sake. */
    bool ahead;
} member;

/* One component as one worker sees it. */
typedef struct {
    batchrun_context context; /* first, so that the host can get from it to the rest */
    const batchrun_component *component;
    member *part;
    struct worker *owner;
    bool begun;   /* open or start has been called */
    buffer fates; /* of the batch that it has received */
    buffer kept;  /* the arrays of the batch that it has emitted, without the records left out */
} stage;

typedef struct {
    batchrun_origin origin; /* its text is NULL if it is not known */
    uint64_t line;          /* or 0 */
    const char *reason, *hint;
    uint32_t arrival; /* how many the chunk had before it */
    uint16_t stage;
    bool for_good;
} bad_record;

typedef struct worker {
    struct step *step;
    stage *stages; /* one for each component; NULL until the worker starts */
    error err;
    range part;
    buffer *saving; /* where the host's save adds bytes */

    /* Of its current chunk: */
    const batchrun_chunk *chunk; /* NULL if there is none, or it was fetched */
    buffer reader_state;         /* just after it was taken */
    turnstile *writing;          /* NULL if there is no turn to wait for */
    uint64_t ticket;
    bool wants_checkpoint, rests; /* as a component has asked */
    arena scratch;
    size_t scratch_size; /* that its components have asked for */
    step_counters counters;
    buffer bad_records;
    buffer taken;           /* for each record of the current batch, whether a branch took it */
    const char *counted_to; /* where the last line number was asked for */
    uint64_t counted_lines;
    char line_end;                /* if it comes from a spool; otherwise 0, and the input knows */
    buffer spooled, spooled_heap; /* its frame so far */
} worker;

/* The state of a step at one instant, from which it can be resumed. */
typedef struct {
    buffer packed; /* empty if there is none */
    uint64_t sequence;
    step_counters counters;
    step_results results;
    uint64_t files; /* the number of the ledger's snapshot */

} snapshot;

typedef struct {
    snapshot latest;
    snapshot sent; /* to be committed; the background thread has it, while there is one */
    pthread_t thread;
    bool has_thread;
    atomic_bool busy;
    bool overtaken; /* the step has gone on without taking a snapshot */
    bool broken;    /* a commit has failed, so no other is tried */
    error err;
    bool any;                    /* the repository holds a checkpoint of this step */
    uint64_t transacted;         /* the sequence of the last snapshot that the writers committed */
    buffer files, states, state; /* the parts of a snapshot while it is made */
} committer;

/* See partition.h and step_staging.h. */
typedef enum { ROLE_WHOLE, ROLE_COORDINATOR, ROLE_PARTITION, ROLE_STAGING, ROLE_LOADING } step_role;

typedef struct step {
    const execution *run;
    size_t index;
    arena pool;
    step_plan plan;
    member *members;
    size_t first_branch; /* where the records fan out; the count of components if nowhere */
    size_t branches;
    buffer wanted; /* of names */
    struct shared_piece *shared;
    size_t chunk_size;      /* preferred, or 0 */
    bool chunk_size_stands; /* it is the reader's wish */
    bool transactional;
    bool incremental; /* its reader is, though spools may stand in for that */
    bool provisional; /* nothing may be committed to a database before the end */
    batchrun_acknowledgement acknowledgement;
    atomic_bool failing; /* a chunk has failed, so a reader that waits must stop */
    cpu_level level;

    size_t shared_need, worker_need, spare_memory;
    size_t library_need;  /* the part of the shared need that stays after the step */
    size_t window_memory; /* the part of the spare memory that a zstd input may take */
    bool writes_behind;   /* there is memory for each writer's write_behind */
    unsigned worker_count;
    worker lead; /* makes the calls that are not for one worker */
    worker *workers;

    step_role role;
    uint64_t records_staged; /* in ROLE_LOADING */
    bool writes_inside;      /* its writer runs in the partitions */
    batchrun_file *spool;    /* to which its chunks are appended; or NULL */
    const char *joined_path; /* the output of a tasklet's coordinator */

    bool reads_bytes;
    input in;
    splitter_settings splitting;
    ledger files;
    batchrun_file *rejects; /* or NULL */
    buffer last_rejects;    /* of the chunk that failed */

    run_status status;
    step_record record; /* as the repository has it, or would have if it could be written */
    bool route_stands;  /* from an earlier execution */
    checkpoint resumed; /* zeros at the step's start */
    /* If a kill came between the commits of two databases, the reading starts again from here. */
    checkpoint behind;
    bool catching_up;
    bool began_writing; /* in this execution */
    /* What has been written so far: */
    step_counters counters;
    input_position position;
    step_results results;
    buffer reader_state;
    committer commits;

    resource_meter meter;
    _Atomic uint64_t largest_program; /* the peak memory of any that it has run */
    int64_t started, checkpoint_due, next_report;
    uint64_t bytes_done, bytes_total, bytes_before;
} step;

static inline const batchrun_component *step_component(const step *self, size_t index)
{
    return self->plan.components[index].descriptor;
}

/* Whether its chunks are cut from its input, rather than fetched or taken from spools. */
static inline bool step_splits_input(const step *self)
{
    return self->reads_bytes && self->role != ROLE_COORDINATOR && self->role != ROLE_LOADING;
}

static inline void step_counters_add(step_counters *sum, const step_counters *more)
{
    sum->read += more->read;
    sum->filtered += more->filtered;
    sum->skipped += more->skipped;
    sum->written += more->written;
}

/* A writer, or the tasklet. */
static inline const batchrun_component *step_last_component(const step *self)
{
    return step_component(self, self->plan.component_count - 1);
}

static inline bool step_is_tasklet(const step *self)
{
    return step_last_component(self)->kind == BATCHRUN_TASKLET;
}

static inline bool step_is_unordered(const step *self)
{
    return step_last_component(self)->flags & BATCHRUN_UNORDERED;
}

static inline bool step_has_trait(const step *self, unsigned trait)
{
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (self->members[i].traits & trait)
            return true;
    return false;
}

/* Whether a component has no part in this execution, having finished in an earlier one. */
static inline bool step_leaves_out(const step *self, size_t index)
{
    return self->members[index].ahead && self->resumed.phase != PHASE_RUNNING;
}
