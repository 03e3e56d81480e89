/* The views of all jobs and of one. Each reads a bounded number of executions, newest first. */
#include "base/clock.h"
#include "cli/schedule_report.h"
#include "cli/serve.h"
#include "cli/status.h"
#include "repository/report_json.h"

enum { CHARTED_EXECUTIONS = 30, LISTED_EXECUTIONS = 50, MOST_CONCERNS = 10 };

static void append_report(void *list, const execution_report *report)
{
    json_array_append_new(list, serve_report(report));
}

/* The overview has thousands of these, and an array of numbers costs a fraction of an object. */
static void append_outline(void *list, const execution_report *report)
{
    json_array_append_new(list, json_pack("[I s b I I]", (json_int_t)report->execution,
                                          run_status_name(report->status), report->killed,
                                          (json_int_t)(report->started / MILLISECOND),
                                          (json_int_t)(report->ended / MILLISECOND)));
}

static bool add_list(serve_request *request, json_t *view, const char *key, execution_filter filter,
                     execution_visitor *append)
{
    json_t *const list = json_array();
    json_object_set_new(view, key, list);
    filter.file = request->call->file->name;
    filter.job = json_string_value(json_object_get(view, "job"));
    filter.without_steps = append == append_outline;
    return repository_executions(request->store, &filter, append, list, &request->err);
}

static void append_if_running(void *list, const execution_report *report)
{
    if (report->status == STATUS_STARTED)
        append_report(list, report);
}

static void shorten_attention(json_t *view)
{
    json_t *const concerns = json_object_get(view, "attention");
    const size_t count = json_array_size(concerns);
    if (count <= MOST_CONCERNS)
        return;
    for (size_t last = count - 1; last >= MOST_CONCERNS; last--)
        json_array_remove(concerns, last);
    json_array_append_new(concerns, json_sprintf("and %zu more", count - MOST_CONCERNS));
}

static json_t *summarize(serve_request *request, const job_spec *job, json_t *queues)
{
    json_t *const view = status_json(request->call, request->store, job, queues, &request->err);
    if (!view)
        return NULL;
    shorten_attention(view);
    json_object_set_new(view, "description", json_from_text(job->description));
    json_object_set_new(view, "timetable", schedule_report_definition_json(job));
    if (add_list(request, view, "recent",
                 (execution_filter){.latest = true, .limit = CHARTED_EXECUTIONS}, append_outline) &&
        add_list(request, view, "last_success",
                 (execution_filter){.latest = true, .completed = true}, append_outline) &&
        add_list(request, view, "running", (execution_filter){.unfinished = true},
                 append_if_running))
        return view;
    json_decref(view);
    return NULL;
}

json_t *serve_jobs(serve_request *request)
{
    const spec_file *const file = request->call->file;
    json_t *const jobs = json_array();
    json_t *const queues = json_object();
    json_t *const view = json_pack("{so so}", "jobs", jobs, "queues", queues);
    bool ok = true;
    for (size_t i = 0; ok && i < file->job_count; i++)
        ok = !json_array_append_new(jobs, summarize(request, &file->jobs[i], queues));
    if (ok && serve_count_queues(request, queues))
        return view;
    json_decref(view);
    return NULL;
}

/* One execution more than is listed tells whether there are older ones. */
static bool add_history(serve_request *request, json_t *view, int64_t before)
{
    const execution_filter filter = {
        .latest = true, .limit = LISTED_EXECUTIONS + 1, .before = before};
    if (!add_list(request, view, "history", filter, append_report))
        return false;
    const bool more = !json_array_remove(json_object_get(view, "history"), LISTED_EXECUTIONS);
    json_object_set_new(view, "has_older", json_boolean(more));
    return true;
}

json_t *serve_job(serve_request *request)
{
    invocation *const call = request->call;
    const char *const name = web_query_value(request->query, "name");
    const job_spec *const job = name ? spec_find_job(call->file, name, &call->found) : NULL;
    if (!job)
        return serve_refuse(request, WEB_NOT_FOUND, "there is no such job",
                            "it may have been renamed, or removed from the job file");
    int64_t before = 0;
    if (!serve_number(request, "before", &before))
        return NULL;
    json_t *const queues = json_object();
    json_t *const view = summarize(request, job, queues);
    const bool ok = view && add_history(request, view, before) &&
                    serve_count_queues(request, queues) && !json_object_set(view, "queues", queues);
    json_decref(queues);
    if (ok)
        return view;
    json_decref(view);
    return NULL;
}
