/* What is known while part of a job file is turned into values, and the replacing of ${...}. */
#pragma once

#include "spec/node.h"
#include "spec/spec.h"

/* The most text that ${...} may produce in one step, or in the defaults of one job. */
#define BINDER_MAX_TEXT ((size_t)16 << 20)

typedef struct {
    arena *pool;
    diagnostics *found;
    const spec_file *file;
    const job_spec *job;   /* NULL outside a job */
    size_t visible_params; /* how many of the job's parameters may be named */
    bool has_instance;     /* ${instance} may be named */
    bind_scope scope;      /* `params` is NULL if none is known */
    bool checking;         /* the environment is not known */
    bool verbatim;         /* ${ is ordinary text */
    bool sql;              /* ${ is refused */
    bool secret;           /* the option being bound is a secret one */
    bool masking;          /* a secret parameter gives its mask, and a result its name */
    bool in_step;          /* other steps' results may be named */
    size_t step;           /* the index of the step being bound */
    param_values patterns; /* if set, what the parameters give; other references are escaped */

    bool incomplete;        /* some value was not known */
    bool per_instance;      /* some value differs from one instance to the next */
    bool per_day;           /* some value follows a date that identifies the instance */
    bool used_results;      /* some value came from another step */
    bool used_secret;       /* the latest `binder_text` named a secret parameter */
    bool used_result;       /* it named another step's result */
    const node *takes_from; /* the value of the step's BATCHRUN_STEP option, if that is valid */
    size_t produced;        /* bytes that replaced references */
} binder;

/* For the keys of a job and its steps. With no scope, as when loading, no reference has a value. */
binder binder_for_job(arena *pool, const job_spec *job, const bind_scope *scope,
                      diagnostics *found);
/* Whether it is a single value that the user has not lost to a comment; reports it if not. */
bool binder_expect_scalar(binder *bind, const node *value, const char *what);
/* The text of such a value with its references replaced. NULL if it is at fault, which has then
 * been reported, or is not known yet, which sets `incomplete`. */
const char *binder_text(binder *bind, const node *value, const char *what);
/* For a value that `binder_text` has accepted: the same text, with each secret and result masked.
 */
const char *binder_masked_text(const binder *bind, const node *value);
/* After `binder_text`, for a path: whether it is free of secrets; reports it if not. */
bool binder_expect_no_secret(binder *bind, const node *value, const char *what);
/* Whether `name` can name a job, step or parameter, which is `what`; reports it if not. */
bool binder_expect_name(binder *bind, const node *name, const char *what);
