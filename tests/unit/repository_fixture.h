/* Short ways to drive a repository in the scratch folder. */
#pragma once

#include "base/clock.h"
#include "modules/postgres/repository.h"
#include "repository/database.h"
#include "repository/repository.h"
#include "support/support.h"

#include <inttypes.h>
#include <string.h>

#define STATE "state/state.db"
/* Fails with the message in the caller's `err`. */
#define OK(call) ((call) ? (void)0 : FAIL("%s: %s", #call, err.message))

static inline void close_deferred(void *store)
{
    repository_close(store);
}

/* The URL of a database, if that is to stand in for the state file. */
static const char *state_url;

static inline repository *try_open(repository_access access, error *err)
{
    return repository_open_at(&postgres_state, state_url ?: scratch_path(STATE), "/w", access, err);
}

static inline repository *open_state(repository_access access)
{
    error err;
    repository *const store = try_open(access, &err);
    OK(store);
    test_defer(close_deferred, store);
    return store;
}

static inline bool try_claim(repository *store, const char *day, claim *held, error *err)
{
    const claim_request request = {.file = "jobs.yaml",
                                   .job = "load",
                                   .params = &(stored_param){"day", day, true},
                                   .param_count = 1,
                                   .workdir = "/w"};
    return repository_claim(store, &request, test_pool(), held, err);
}

static inline claim claim_day(repository *store, const char *day)
{
    error err;
    claim held;
    OK(try_claim(store, day, &held, &err));
    return held;
}

static inline bool try_save(repository *store, const claim *held, const char *step,
                            run_status status, uint64_t read, error *err)
{
    const step_record record = {.name = step,
                                .status = status,
                                .counters.read = read,
                                .started = clock_wall(),
                                .checkpoint = text_slice(text_format("at %" PRIu64, read))};
    return repository_checkpoint(store, held, &record, 1, err);
}

static inline void save(repository *store, const claim *held, const char *step, run_status status,
                        uint64_t read)
{
    error err;
    OK(try_save(store, held, step, status, read, &err));
}

static inline void finish(repository *store, claim held, run_status status)
{
    error err;
    OK(repository_complete(store, &held,
                           &(completion){.status = status, .abandon = false, .cause = NULL}, &err));
}

static inline void describe_report(void *context, const execution_report *report)
{
    const char **const text = context;
    *text =
        text_format("%s%" PRId64 "/%" PRId64 " %s%s", *text, report->instance, report->execution,
                    run_status_name(report->status), report->killed ? " killed" : "");
    for (size_t i = 0; i < report->step_count; i++)
        *text =
            text_format("%s %s:%s:%" PRIu64, *text, report->steps[i].name,
                        run_status_name(report->steps[i].status), report->steps[i].counters.read);
    *text = text_format("%s\n", *text);
}

/* A line for each execution: "instance/execution STATUS step:STATUS:read ...". */
static inline const char *describe(repository *store, execution_filter filter)
{
    error err;
    const char *text = "";
    filter.file = filter.file ? filter.file : "jobs.yaml";
    OK(repository_executions(store, &filter, describe_report, (void *)&text, &err));
    return text;
}
#define DESCRIBE(store, ...) describe(store, (execution_filter){__VA_ARGS__})

static inline void run_sql(const char *path, const char *sql)
{
    error err;
    database db;
    OK(database_open(&db, scratch_path(path), true, &err) && database_script(&db, sql, &err));
    database_close(&db);
}

static inline int64_t ask_sql(const char *path, const char *sql)
{
    error err;
    database db;
    int64_t answer = 0;
    OK(database_open(&db, scratch_path(path), false, &err) &&
       database_integer(&db, sql, SQL_NO_VALUES, &answer, &err));
    database_close(&db);
    return answer;
}
