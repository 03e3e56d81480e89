/* A job's steps as they stand in one execution. A step that runs another job has a flow of its own,
 * whose steps belong to the same instance and are named after it: `outer/inner`. */
#pragma once

#include "engine/step.h"
#include "spec/name_table.h"
#include "spec/routes.h"

typedef struct flow flow;

/* All of an instance's records, as this execution found them. */
typedef struct {
    step_record *items;
    size_t count;
    name_table places;
} saved_steps;

bool saved_steps_load(saved_steps *saved, repository *store, const claim *held, arena *pool,
                      error *err);

typedef struct flow_step {
    const step_spec *spec;
    flow *owner;
    const char *name;
    execution run; /* the flow's, with this step's stop flag and share of the machine */
    atomic_int halt;
    step_record record; /* PENDING if there is none */
    step *body;         /* once it is prepared; a group's or a job's has no components */
    flow *nested;
    arena pool;                    /* for a record that no body holds */
    bool redone;                   /* the resume has decided to forget its work */
    const struct flow_step *taker; /* of its work files, if the resume has met it; or NULL */
    /* The step from which the flow came here; or -1. */
    ptrdiff_t came_from;
} flow_step;

struct flow {
    execution run;
    arena pool;
    flow_step *steps; /* as the job's, hooks included */
    flow_step *outer; /* that runs this job; or NULL */
    const saved_steps *saved;
    ptrdiff_t last; /* the step at which its path ends, or -1 */
};

/* `run` has the job and its parameters. `saved` may be NULL. Mistakes are added to `found`. */
flow *flow_new(const execution *run, flow_step *outer, const saved_steps *saved,
               diagnostics *found);
/* Accepts NULL. */
void flow_free(flow *self);

/* Binds and checks the step, unless that has been done. */
bool flow_step_prepare(flow_step *self, diagnostics *found);
/* The same, for a running job. */
bool flow_step_ready(flow_step *self, error *err);
/* Prepares the groups around it too, for a step that is run without its flow. */
bool flow_step_prepare_with_groups(flow_step *self, diagnostics *found);
/* Undoes the preparing of this step. */
void flow_step_unprepare(flow_step *self);
/* Where the flow goes from the step; NULL if it is still to be run. */
const char *flow_step_route(const flow_step *self);
bool flow_step_was_passed_over(const flow_step *self);
size_t flow_step_index(const flow_step *self);
bool flow_step_is_hook(const flow_step *self);
/* Whether it, or a step inside it, has a checkpoint. */
bool flow_step_has_work(const flow_step *self);
/* Puts the job and step before the message, hides secrets, and returns false. */
bool flow_step_blame(const flow_step *self, error *err);
/* How many of a prepared group's steps run at once. */
unsigned flow_group_width(const flow_step *group);
/* Whether the two are in different branches of one parallel group. */
bool flow_steps_are_concurrent(const flow_step *a, const flow_step *b);

/* Adds a step to its flow's path. Fails if it is on it already, as after its routes were edited. */
bool flow_enter(flow_step *next, error *err);
void flow_forget_path(flow *self);
/* Of a path that ends in failure: the step to report and to resume at. That is the last one that
 * could have led anywhere but to `fail`; if none could, the first that failed, or else the last. */
const flow_step *flow_cause_of_failure(const flow *self);

/* Calls `visit` for each prepared step that has components, in nested jobs too, until one fails. */
bool flow_each_body(const flow *self, bool (*visit)(step *, void *), void *argument);

/* Makes an error of the first diagnostic, and returns false. */
bool flow_fail_with(const diagnostics *found, error *err);
