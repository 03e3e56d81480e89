/* A job's steps as they stand in one execution. A step that runs another job has a flow of its own,
 * whose steps belong to the same instance and are named after it: `outer/inner`. */
#pragma once

#include "engine/step.h"
#include "spec/routes.h"

typedef struct flow flow;

typedef struct {
    const step_spec *spec;
    flow *owner;
    const char *name;
    execution run; /* the flow's, with this step's stop flag and share of the machine */
    atomic_int halt;
    step_record record; /* PENDING if there is none */
    step *body;         /* once it is prepared; a group's or a job's has no components */
    flow *nested;
    bool redone; /* the resume has decided to forget its work */
    /* The step from which the flow came here, in this execution; or -1. */
    ptrdiff_t came_from;
} flow_step;

struct flow {
    execution run;
    arena pool;
    flow_step *steps;   /* as the job's, hooks included */
    flow_step *outer;   /* that runs this job; or NULL */
    step_record *saved; /* all of the instance's, as this execution found them */
    size_t saved_count;
    ptrdiff_t last; /* the step at which it ended */
};

/* `run` has the job and its parameters. NULL, with diagnostics, on failure. */
flow *flow_new(const execution *run, flow_step *outer, step_record *saved, size_t saved_count,
               diagnostics *found);
/* Accepts NULL. */
void flow_free(flow *self);

/* Binds and checks the step, unless that has been done. */
bool flow_step_prepare(flow_step *self, diagnostics *found);
/* The same, for a running job. */
bool flow_step_ready(flow_step *self, error *err);
/* Undoes both. */
void flow_step_unprepare(flow_step *self);
/* Where the flow goes from the step; NULL if it is still to be run. */
const char *flow_step_route(const flow_step *self);
bool flow_step_was_passed_over(const flow_step *self);
/* How many of a prepared group's steps run at once. */
unsigned flow_group_width(const flow_step *group);
/* Whether the two are in different branches of one parallel group. */
bool flow_steps_are_concurrent(const flow_step *a, const flow_step *b);

/* Calls `visit` for each prepared step that has components, in nested jobs too, until one fails. */
bool flow_each_body(const flow *self, bool (*visit)(step *, void *), void *argument);

/* Makes an error of the first diagnostic, and returns false. */
bool flow_fail_with(const diagnostics *found, error *err);
