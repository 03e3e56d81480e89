/* Reads executions back.
 *
 * A reader's transaction keeps every running job from committing. So reports are read a page at a
 * time, and visited once the transaction has ended: a visitor may be stuck on a pipe for hours. */

#include "base/memory.h"
#include "repository/encoding.h"
#include "repository/liveness.h"
#include "repository/sqlite_store.h"

/* Rows looked at in one transaction, whether or not they match. */
#define PAGE_ROWS 256

typedef struct {
    sqlite_store *store;
    const execution_filter *filter;
    error *err;
    int64_t position; /* the last execution looked at */
    arena pool;
    size_t rows;
    size_t matches; /* on all pages so far */
    buffer reports; /* of execution_report */
    buffer steps;   /* of step_report, for the report being made */
    bool failed;
} report_page;

#define EVERY_EXECUTION "executions AS e CROSS JOIN instances AS i ON i.id = e.instance"
#define LAST_OF_UNFINISHED                                                                         \
    "instances AS i CROSS JOIN executions AS e ON e.id = i.last_execution AND " SQL_UNFINISHED

/* The order of the join, and the table that is asked for the job, choose the index. Without a job,
 * executions are walked by number, which needs no sorting. */
static const char *source_for(const execution_filter *filter)
{
    if (filter->unfinished)
        return LAST_OF_UNFINISHED " WHERE i.file = ?2 AND i.job = ifnull(?3, i.job)";
    if (filter->job)
        return EVERY_EXECUTION " WHERE e.file = ?2 AND e.job = ?3";
    return EVERY_EXECUTION " WHERE i.file = ?2";
}

static const char *query_for(arena *pool, const execution_filter *filter)
{
    return arena_format(
        pool,
        "SELECT e.id, e.params, e.instance, e.job, e.status, i.status, e.killed, e.started,"
        " e.ended, e.message, e.hint, i.random_id, i.series FROM %s%s%s AND %s",
        source_for(filter), filter->execution ? " AND e.id = ?4" : "",
        filter->completed ? " AND e.status = 'COMPLETED'" : "",
        filter->latest ? "e.id < ?1 ORDER BY e.id DESC" : "e.id > ?1 ORDER BY e.id");
}

static bool has_param(const execution_report *report, const stored_param *wanted)
{
    for (size_t i = 0; i < report->param_count; i++)
        if (strcmp(report->params[i].name, wanted->name) == 0)
            return strcmp(report->params[i].value, wanted->value) == 0;
    return false;
}

static bool has_params(const execution_report *report, const execution_filter *filter)
{
    for (size_t i = 0; i < filter->param_count; i++)
        if (!has_param(report, &filter->params[i]))
            return false;
    return true;
}

static bool take_step(void *context, sqlite3_stmt *row)
{
    report_page *const page = context;
    const step_report step = {
        .name = sql_column_text(&page->pool, row, 0),
        .status = run_status_parse((const char *)sqlite3_column_text(row, 1)),
        .counters = sqlite_store_counters(row, 2),
        .started = sqlite3_column_int64(row, 6),
        .ended = sqlite3_column_int64(row, 7),
        .results = results_unpack(&page->pool, sql_column_blob(&page->pool, row, 8)),
        .used = {sqlite3_column_int64(row, 12), (uint64_t)sqlite3_column_int64(row, 13)},
        .details = sqlite_store_details(&page->pool, row, 9),
    };
    buffer_add(&page->steps, &step, sizeof step);
    return true;
}

static bool add_steps(report_page *page, execution_report *report)
{
    static const char sql[] =
        "SELECT name, iif(status = 'STARTED', ?2, status), read, filtered, skipped, written,"
        " started, iif(status = 'STARTED', NULL, ended), results, bytes_done, bytes_total, rejects,"
        " cpu_time, peak_memory FROM steps WHERE execution = ?1 ORDER BY id";
    page->steps.size = 0;
    if (!database_query(
            &page->store->db, sql,
            SQL_VALUES(sql_integer(report->execution), sql_text(run_status_name(report->status))),
            take_step, page, page->err))
        return false;
    report->steps = (void *)arena_copy(&page->pool, page->steps.data, page->steps.size);
    report->step_count = page->steps.size / sizeof *report->steps;
    return true;
}

static bool notice_death(report_page *page, execution_report *report, const char *random_id)
{
    bool alive = true;
    if (report->status == STATUS_STARTED &&
        !liveness_probe(page->store->lock_path, random_id, LIVENESS_RUN, &alive, page->err))
        return false;
    if (!alive) {
        report->killed = true;
        report->status = report->instance_status = STATUS_FAILED;
    }
    if (report->killed) {
        report->message = "the process ended before it could record an outcome";
        report->hint = "run the same command to resume";
    }
    return true;
}

static bool add_report(report_page *page, execution_report *report, sqlite3_stmt *row)
{
    report->instance = sqlite3_column_int64(row, 2);
    report->job = sql_column_text(&page->pool, row, 3);
    report->status = run_status_parse((const char *)sqlite3_column_text(row, 4));
    report->instance_status = run_status_parse((const char *)sqlite3_column_text(row, 5));
    report->killed = sqlite3_column_int(row, 6);
    report->started = sqlite3_column_int64(row, 7);
    report->ended = sqlite3_column_int64(row, 8);
    report->message = sql_column_text(&page->pool, row, 9);
    report->hint = sql_column_text(&page->pool, row, 10);
    report->series = sql_column_text(&page->pool, row, 12);
    if (!notice_death(page, report, (const char *)sqlite3_column_text(row, 11)) ||
        (!page->filter->without_steps && !add_steps(page, report)))
        return false;
    buffer_add(&page->reports, report, sizeof *report);
    page->matches++;
    return true;
}

static bool has_enough(const report_page *page)
{
    return page->failed ||
           (page->filter->latest && page->matches >= size_max(1, page->filter->limit));
}

static bool take_execution(void *context, sqlite3_stmt *row)
{
    report_page *const page = context;
    execution_report report = {.execution = sqlite3_column_int64(row, 0)};
    report.params =
        params_unpack(&page->pool, sql_column_blob(&page->pool, row, 1), &report.param_count);
    page->position = report.execution;
    page->rows++;
    page->failed = has_params(&report, page->filter) && !add_report(page, &report, row);
    return page->rows < PAGE_ROWS && !has_enough(page);
}

/* The open statement is the transaction: nobody commits between its rows and their probes. */
static bool read_page(report_page *page)
{
    const execution_filter *const filter = page->filter;
    arena_free(&page->pool);
    page->rows = 0;
    page->reports.size = 0;
    return database_query(&page->store->db, query_for(&page->pool, filter),
                          SQL_VALUES(sql_integer(page->position), sql_text(filter->file),
                                     sql_text(filter->job), sql_integer(filter->execution)),
                          take_execution, page, page->err) &&
           !page->failed;
}

static bool visit_pages(report_page *page, execution_visitor *visit, void *context)
{
    do {
        if (!read_page(page))
            return false;
        const execution_report *const reports = (void *)page->reports.data;
        for (size_t i = 0; i < page->reports.size / sizeof *reports; i++)
            visit(context, &reports[i]);
    } while (page->rows == PAGE_ROWS && !has_enough(page));
    return true;
}

bool sqlite_store_executions(repository *base, const execution_filter *filter,
                             execution_visitor *visit, void *context, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    const int64_t end = filter->before ? filter->before : INT64_MAX;
    report_page page = {
        .store = store, .filter = filter, .err = err, .position = filter->latest ? end : 0};
    const bool visited = store->empty || visit_pages(&page, visit, context);
    arena_free(&page.pool);
    buffer_free(&page.reports);
    buffer_free(&page.steps);
    return visited || sqlite_store_refuse(store, err);
}
