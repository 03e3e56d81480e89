/* A job's `schedule`, as it is written. What its texts mean is for schedule/ to say. */
#pragma once

#include "spec/node.h"
#include "spec/spec.h"

typedef enum { CATCH_UP_NONE, CATCH_UP_LATEST, CATCH_UP_ALL } catch_up_policy;

/* In that order; ends with NULL. */
extern const char *const catch_up_names[];

typedef struct schedule_spec {
    const node *cron, *every; /* one of these is NULL */
    const node *timezone;     /* or NULL */
    const node *params;       /* or NULL */
    int catch_up;             /* a catch_up_policy */
    source_place place;
} schedule_spec;

/* For a job whose parameters are loaded. */
const schedule_spec *spec_load_schedule(arena *pool, const job_spec *job, const node *declared,
                                        diagnostics *found);
/* The zone of the job's relative dates, however it is started: its schedule's, or NULL. */
const char *spec_timezone(const job_spec *job);
/* The schedule's `params` as name=value words, whose paths count from the job file's folder. */
bool spec_schedule_arguments(arena *pool, const job_spec *job, batchrun_list *arguments,
                             diagnostics *found);
