#include "library/launch.h"

#include "base/clock.h"
#include "base/path.h"
#include "repository/report_json.h"
#include "spec/schedule.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

const char *launch_here(arena *pool, error *err)
{
    char *const folder = getcwd(NULL, 0);
    if (!folder) {
        error_system(err, errno, "cannot find the current folder");
        error_hint(err, "change to a folder that exists, then run the command again");
        return NULL;
    }
    const char *const here = arena_text(pool, folder);
    free(folder);
    return here;
}

param_origin launch_origin(const char *here, const job_spec *job)
{
    return (param_origin){
        .here = here, .now = clock_calendar_now(), .timezone = job ? spec_timezone(job) : NULL};
}

bool launch_resolve(const job_spec *job, batchrun_list settings, param_origin origin, bool fresh,
                    param_values *params, diagnostics *found)
{
    const bool resolved = (job->each ? spec_resolve_folder_params : spec_resolve_params)(
        found->pool, job, settings, origin, params, found);
    if (resolved && fresh && job->each && !(*params)[job->each - job->params])
        diagnostics_add(found, (source_place){0},
                        arena_format(found->pool, "name one file, with %s=PATH", job->each->name),
                        "--fresh would run every file of the drop folder again");
    return job_check(job, *params, found) && !found->count;
}

const char *launch_state_path(arena *pool, const spec_file *file, const char *here,
                              const char *given)
{
    if (!given)
        return file->state;
    return spec_state_is_url(given) ? given : path_absolute(pool, here, given);
}

bool launch_takes_folder(const job_request *request)
{
    const job_spec *const job = request->job;
    return job->each && !request->params[job->each - job->params];
}

void launch_run(arena *pool, job_request request, batchrun_list settings,
                drop_folder_visitor *ended, void *context)
{
    /* A backfill keeps its own order, and neither waits for the coming days nor holds them up. */
    request.series = request.firing && *request.firing->track
                         ? request.firing->track
                         : spec_series(pool, request.job, settings, request.params);
    error err;
    int64_t number = 0;
    if (!request.job->each) {
        const bool completed = job_run(&request, &number, &err);
        ended(context, number, completed ? NULL : &err);
    } else if (!drop_folder_run(&request, ended, context, &err)) {
        ended(context, 0, &err);
    }
}

static void keep_report(void *context, const execution_report *report)
{
    json_t **const kept = context;
    json_decref(*kept);
    *kept = report_json(report);
}

json_t *launch_report(repository *store, const job_spec *job, int64_t number, error *err)
{
    const execution_filter filter = {
        .file = job->file->name, .job = job->name, .execution = number, .latest = !number};
    json_t *report = NULL;
    if (!repository_executions(store, &filter, keep_report, (void *)&report, err)) {
        json_decref(report);
        return NULL;
    }
    if (report || !number)
        return report ?: json_null();
    /* It ran only once, and its history has been purged. */
    return report_json(&(execution_report){.job = job->name,
                                           .execution = number,
                                           .status = STATUS_COMPLETED,
                                           .instance_status = STATUS_COMPLETED});
}
