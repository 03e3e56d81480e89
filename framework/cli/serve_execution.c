/* The view of one execution: what it recorded, and the flow that its job has now. */
#include "cli/serve.h"
#include "repository/report_json.h"

/* Each costs a read of a file. */
enum { MOST_REJECTS_FILES = 20 };

typedef struct {
    invocation *call;
    json_t *view;
} finding;

json_t *serve_report(const execution_report *report)
{
    json_t *const view = report_json(report);
    for (size_t i = 0; i < report->step_count; i++) {
        json_t *const step = json_array_get(json_object_get(view, "steps"), i);
        const step_details *const details = &report->steps[i].details;
        json_object_set_new(step, "bytes_done", json_integer((json_int_t)details->bytes_done));
        json_object_set_new(step, "bytes_total", json_integer((json_int_t)details->bytes_total));
    }
    return view;
}

/* Only their types: options may hold what is not for all. */
static json_t *components_of(invocation *call, const job_spec *job, size_t index,
                             param_values params)
{
    json_t *const list = json_array();
    step_plan plan;
    if (!spec_bind_step(&call->pool, job, index, &(bind_scope){.params = params}, &plan,
                        &(diagnostics){.pool = &call->pool}))
        return list;
    for (size_t i = 0; i < plan.component_count; i++) {
        const batchrun_component *const component = plan.components[i].descriptor;
        json_array_append_new(list, json_pack("{ss so}", "kind", spec_kind_name(component->kind),
                                              "type", json_from_text(component->type)));
    }
    return list;
}

static json_t *routes_of(const step_spec *step)
{
    json_t *const list = json_array();
    for (size_t i = 0; i < step->route_count; i++)
        json_array_append_new(list,
                              json_pack("{so so}", "on", json_from_text(step->routes[i].outcome),
                                        "to", json_from_text(step->routes[i].target)));
    return list;
}

static json_t *flow_of(invocation *call, const job_spec *job)
{
    json_t *const list = json_array();
    const param_values params = job ? spec_default_params(&call->pool, job) : NULL;
    for (size_t i = 0; job && i < job->step_count; i++) {
        const step_spec *const step = &job->steps[i];
        json_array_append_new(
            list, json_pack("{so so sb so so so}", "name", json_from_text(step->name), "parent",
                            json_from_text(step->parent < 0 ? NULL : job->steps[step->parent].name),
                            "parallel", step->is_group, "job",
                            json_from_text(step->nested ? step->nested->name : NULL), "routes",
                            routes_of(step), "components", components_of(call, job, i, params)));
    }
    return list;
}

static void describe(void *context, const execution_report *report)
{
    finding *const found = context;
    invocation *const call = found->call;
    found->view = serve_report(report);
    json_object_set_new(found->view, "flow",
                        flow_of(call, spec_find_job(call->file, report->job, &call->found)));
    for (size_t i = 0, files = 0; i < report->step_count && files < MOST_REJECTS_FILES; i++) {
        const step_report *const step = &report->steps[i];
        if (!step->details.rejects || (!step->counters.skipped && step->status != STATUS_FAILED))
            continue;
        json_object_set_new(json_array_get(json_object_get(found->view, "steps"), i), "rejects",
                            serve_rejects(call, report, step));
        files++;
    }
}

json_t *serve_execution(serve_request *request)
{
    execution_filter filter = {.file = request->call->file->name};
    finding found = {.call = request->call};
    if (!serve_number(request, "id", &filter.execution) ||
        (filter.execution &&
         !repository_executions(request->store, &filter, describe, &found, &request->err)))
        return NULL;
    return found.view
               ?: serve_refuse(request, WEB_NOT_FOUND, "there is no such execution",
                               "its history may have been purged");
}
