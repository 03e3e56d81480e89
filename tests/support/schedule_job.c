#include "support/schedule_job.h"

void schedule_job_write(const char *schedule, const char *params, const char *shell)
{
    write_text("ran.txt", "");
    write_text("jobs.yaml", text_format("jobs:\n  job:\n    schedule: %s\n    params: {%s}\n"
                                        "    steps:\n      - name: work\n        tasklet:\n"
                                        "          type: command\n          shell: |\n"
                                        "            %s\n",
                                        schedule, params, shell));
}

launch schedule_job_at(const char *now)
{
    return (launch){.environment =
                        list_join(LIST(text_format("BATCHRUN_NOW=%s", now)), LIST("TZ=UTC"))};
}

outcome schedule_job_once(const char *now)
{
    return RUN_WITH(schedule_job_at(now), "schedule", "jobs.yaml", "--once");
}

size_t schedule_job_completions(void)
{
    const json_t *const history = report_history("jobs.yaml", "job");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(history); i++)
        count += !strcmp(report_text(json_array_get(history, i), "status"), "COMPLETED");
    return count;
}
