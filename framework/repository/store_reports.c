/* Reads executions back.
 *
 * A reader's transaction keeps every running job from committing. So reports are read a page at a
 * time, and visited once the transaction has ended: a visitor may be stuck on a pipe for hours. */

#include "base/memory.h"
#include "repository/encoding.h"
#include "repository/store.h"

/* Rows looked at in one transaction, whether or not they match. */
#define PAGE_ROWS 256

typedef struct {
    repository *store;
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

#define EVERY_EXECUTION "executions AS e CROSS JOIN instances AS i WHERE i.id = e.instance"
#define LAST_OF_UNFINISHED                                                                         \
    "instances AS i CROSS JOIN executions AS e WHERE e.id = i.last_execution AND " SQL_UNFINISHED

/* The order of the join, and the table that is asked for the job, choose the index. Without a job,
 * executions are walked by number, which needs no sorting. */
static const char *source_for(const execution_filter *filter)
{
    if (filter->unfinished)
        return LAST_OF_UNFINISHED " AND i.file = ?2 AND i.job = coalesce(?3, i.job)";
    if (filter->job)
        return EVERY_EXECUTION " AND e.file = ?2 AND e.job = ?3";
    return EVERY_EXECUTION " AND i.file = ?2";
}

static const char *query_for(arena *pool, const execution_filter *filter)
{
    return arena_format(
        pool,
        "SELECT e.id, e.params, e.instance, e.job, e.status, i.status, e.killed, e.started,"
        " e.ended, e.message, e.hint, i.random_id, i.series FROM %s%s%s AND %s" SQL_ON_SERVER(
            "LIMIT %d"),
        source_for(filter), filter->execution ? " AND e.id = ?4" : "",
        filter->completed ? " AND e.status = 'COMPLETED'" : "",
        filter->latest ? "e.id < ?1 ORDER BY e.id DESC" : "e.id > ?1 ORDER BY e.id", PAGE_ROWS);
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

static bool take_step(void *context, const table_row *row)
{
    report_page *const page = context;
    const step_report step = {
        .name = row_text(&page->pool, row, 0),
        .status = run_status_parse(row->text(row, 1)),
        .counters = store_counters(row, 2),
        .started = row_integer(row, 6),
        .ended = row_integer(row, 7),
        .results = results_unpack(&page->pool, row_blob(&page->pool, row, 8)),
        .used = {row_integer(row, 12), (uint64_t)row_integer(row, 13)},
        .details = store_details(&page->pool, row, 9),
    };
    buffer_add(&page->steps, &step, sizeof step);
    return true;
}

static bool add_steps(report_page *page, execution_report *report)
{
    static const char sql[] =
        "SELECT name, coalesce(nullif(status, 'STARTED'), ?2), read, filtered, skipped, written,"
        " started, CASE WHEN status != 'STARTED' THEN ended END, results, bytes_done, bytes_total,"
        " rejects, cpu_time, peak_memory FROM steps WHERE execution = ?1 ORDER BY id";
    page->steps.size = 0;
    if (!backend_query(
            page->store->db, sql,
            SQL_VALUES(sql_integer(report->execution), sql_text(run_status_name(report->status))),
            take_step, page, page->err))
        return false;
    report->steps = (void *)arena_copy(&page->pool, page->steps.data, page->steps.size);
    report->step_count = page->steps.size / sizeof *report->steps;
    return true;
}

/* On a server, a run may have recorded its end and gone since its row was read. */
static bool notice_death(report_page *page, execution_report *report, const char *random_id)
{
    bool alive = true;
    if (report->status == STATUS_STARTED &&
        !backend_probe(page->store->db, random_id, LIVENESS_RUN, &alive, page->err))
        return false;
    int64_t died = 0;
    if (!alive &&
        !backend_integer(page->store->db,
                         "SELECT status = 'STARTED' OR killed != 0 FROM executions WHERE id = ?1",
                         SQL_VALUES(sql_integer(report->execution)), &died, page->err))
        return false;
    if (died) {
        report->killed = true;
        report->status = report->instance_status = STATUS_FAILED;
    }
    if (report->killed) {
        report->message = "the process ended before it could record an outcome";
        report->hint = "run the same command to resume";
    }
    return true;
}

static bool add_report(report_page *page, execution_report *report, const table_row *row)
{
    report->instance = row_integer(row, 2);
    report->job = row_text(&page->pool, row, 3);
    report->status = run_status_parse(row->text(row, 4));
    report->instance_status = run_status_parse(row->text(row, 5));
    report->killed = row_integer(row, 6);
    report->started = row_integer(row, 7);
    report->ended = row_integer(row, 8);
    report->message = row_text(&page->pool, row, 9);
    report->hint = row_text(&page->pool, row, 10);
    report->series = row_text(&page->pool, row, 12);
    if (!notice_death(page, report, row->text(row, 11)) ||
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

static bool take_execution(void *context, const table_row *row)
{
    report_page *const page = context;
    execution_report report = {.execution = row_integer(row, 0)};
    report.params = params_unpack(&page->pool, row_blob(&page->pool, row, 1), &report.param_count);
    page->position = report.execution;
    page->rows++;
    page->failed = has_params(&report, page->filter) && !add_report(page, &report, row);
    return page->rows < PAGE_ROWS && !has_enough(page);
}

/* With SQLite the open statement is the transaction: nobody commits between its rows and their
 * probes. */
static bool read_page(report_page *page)
{
    const execution_filter *const filter = page->filter;
    arena_free(&page->pool);
    page->rows = 0;
    page->reports.size = 0;
    return backend_query(page->store->db, query_for(&page->pool, filter),
                         SQL_VALUES(sql_integer(page->position), sql_text(filter->file),
                                    sql_text(filter->job), sql_integer(filter->execution)),
                         take_execution, page, page->err) &&
           !page->failed;
}

static bool read_page_again_if_lost(report_page *page)
{
    const int64_t position = page->position;
    const size_t matches = page->matches;
    for (batchrun_tries tries = {0}; !read_page(page);) {
        if (!backend_recover(page->store->db, &tries, page->err))
            return false;
        page->position = position;
        page->matches = matches;
        page->failed = false;
    }
    return true;
}

static bool visit_pages(report_page *page, execution_visitor *visit, void *context)
{
    do {
        if (!read_page_again_if_lost(page))
            return false;
        const execution_report *const reports = (void *)page->reports.data;
        for (size_t i = 0; i < page->reports.size / sizeof *reports; i++)
            visit(context, &reports[i]);
    } while (page->rows == PAGE_ROWS && !has_enough(page));
    return true;
}

bool store_executions(repository *store, const execution_filter *filter, execution_visitor *visit,
                      void *context, error *err)
{
    const int64_t end = filter->before ?: INT64_MAX;
    report_page page = {
        .store = store, .filter = filter, .err = err, .position = filter->latest ? end : 0};
    const bool visited = store->db->empty || visit_pages(&page, visit, context);
    arena_free(&page.pool);
    buffer_free(&page.reports);
    buffer_free(&page.steps);
    return visited || store_refuse(store, err);
}
