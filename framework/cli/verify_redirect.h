/* Keeps a job that is being verified away from the user's files. */
#pragma once

#include "base/buffer.h"
#include "repository/repository.h"
#include "spec/spec.h"

/* A path that a step may write to. */
typedef struct {
    const char *step;
    const char *pattern; /* the user's path, with * for what is not known beforehand */
    const char *texts;   /* the component's text options, such as a table's name */
} verify_output;

typedef struct {
    const char *scratch;
    const char *mirror; /* the user's file /a/b is MIRROR/a/b */
    const char *marks;  /* a folder with a file for each that has been copied */
    bool force;
    bool copies; /* off while the job is only being looked at */
    /* The steps of an undisturbed run. If there are any, chunks are small and each is committed. */
    const step_report *steps;
    size_t step_count;

    pthread_mutex_t lock;
    arena pool;
    buffer outputs; /* of verify_output, in the order in which the steps were bound */
} verify_redirection;

/* A step_adjuster's function, whose context is a verify_redirection. */
void verify_redirect(void *context, arena *pool, const job_spec *job, size_t index,
                     const bind_scope *scope, step_plan *plan, diagnostics *found);
/* Whether a user's path or pattern may name something that was written to this output. */
bool verify_output_covers(const verify_output *output, const char *path);
/* Whether a step's name in a report, which has those of outer steps before it, is this step's. */
bool verify_is_step(const char *reported, const char *name);
