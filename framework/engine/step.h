/* A step of a running job: the data that the engine's files share. */
#pragma once

#include "base/executor.h"
#include "engine/checkpoint.h"
#include "engine/listener.h"
#include "io/ledger.h"
#include "io/splitter.h"
#include "spec/spec.h"

/* What the steps of one execution have in common. */
typedef struct {
    const job_spec *job;
    bind_scope scope;
    job_settings settings;
    unsigned threads; /* overrides every step's, unless 0 */
    const executor *executor;
    const atomic_int *stop;
    job_listener listener;
    repository *store; /* NULL while a job is only being checked */
    claim held;
    work_folder folder;
} execution;

/* One component as one worker sees it. */
typedef struct {
    batchrun_context context; /* first, so that the host can get from it to the rest */
    const batchrun_component *component;
    struct worker *owner;
    bool begun; /* open or start has been called */
} stage;

typedef struct worker {
    struct step *step;
    stage *stages; /* one for each component; NULL until the worker starts */
    error err;
    step_counters counters; /* for its current chunk */
    range part;
    const batchrun_chunk *chunk; /* while it is being parsed */
    buffer *saving;              /* where the host's save adds bytes */
    buffer reader_state;         /* after its last fetch */
} worker;

/* The state of a step at one instant, from which it can be resumed. */
typedef struct {
    buffer packed; /* empty if there is none */
    step_counters counters;
    uint64_t files; /* the number of the ledger's snapshot */
} snapshot;

typedef struct {
    snapshot latest;
    snapshot sent; /* belongs to the background thread while there is one */
    pthread_t thread;
    bool has_thread;
    atomic_bool busy;
    bool broken; /* a commit has failed, so no other is tried */
    error err;
    bool any; /* the repository holds a checkpoint of this step */
    _Atomic uint64_t acknowledged;
    buffer files, states, state; /* the parts of a snapshot while it is made */
} committer;

typedef struct step {
    const execution *run;
    size_t index;
    arena pool;
    step_plan plan;

    size_t shared_need, worker_need, spare_memory;
    unsigned worker_count;
    worker lead; /* makes the calls that are not for one worker */
    worker *workers;

    bool reads_bytes;
    input in;
    splitter_settings splitting;
    ledger files;

    run_status status;
    checkpoint resumed; /* zeros at the step's start */
    /* What has been written so far: */
    step_counters counters;
    input_position position;
    buffer reader_state;
    committer commits;

    int64_t started, checkpoint_due, next_report;
    uint64_t bytes_done, bytes_total, bytes_before;
} step;

static inline const batchrun_component *step_component(const step *self, size_t index)
{
    return self->plan.components[index].descriptor;
}

/* The writer or tasklet. */
static inline const batchrun_component *step_last_component(const step *self)
{
    return step_component(self, self->plan.component_count - 1);
}

static inline bool step_is_tasklet(const step *self)
{
    return step_last_component(self)->kind == BATCHRUN_TASKLET;
}
