/* A job's schedule, as other commands show it. */
#pragma once

#include "cli/command.h"

/* Whether the job that was named has a schedule; reports it if not. */
bool schedule_report_expect(invocation *call);

/* These two are for `list`, and give NULL and JSON's null for a job without a schedule. */
const char *schedule_report_definition(arena *pool, const job_spec *job);
json_t *schedule_report_definition_json(const job_spec *job);

/* Times are in the schedule's zone. */
typedef struct {
    const char *next; /* the first fire time that has not been run or dropped; or NULL */
    bool overdue;     /* that time is past */
    int64_t dropped;
    const char *last_dropped; /* or NULL */
} schedule_standing;

/* All zeros for a job without a valid schedule. */
bool schedule_report_standing(arena *pool, repository *store, const job_spec *job,
                              schedule_standing *standing, error *err);
/* NULL if there is nothing to say. */
const char *schedule_report_text(arena *pool, const schedule_standing *standing);
json_t *schedule_report_json(const schedule_standing *standing);
