/* Runs a job that uses a processor of this program's own, and follows it through a listener. */
#include <batchrun/batchrun.h>

#include <stdio.h>
#include <stdlib.h>

static bool keep_short(batchrun_context *context, batchrun_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->fields[0].values[i].size > 5)
            batch->fates[i] = BATCHRUN_DROPPED;
    return context->host->emit(context, batch);
}

static const batchrun_component short_lines = {
    sizeof short_lines, BATCHRUN_PROCESSOR, "short", "Keeps the lines of up to five bytes",
    .flags = BATCHRUN_THREAD_SAFE, .process = keep_short};
BATCHRUN_COMPONENTS(&short_lines)

static void follow(void *context, const batchrun_event *event)
{
    if (event->kind == BATCHRUN_STEP_ENDED)
        fprintf(context, "%s wrote %d of %d\n", event->step, (int)event->counters.written,
                (int)event->counters.read);
}

int main(int count, char **arguments)
{
    batchrun_job_settings settings = {
        sizeof settings, .file = "embed.yaml", .job = "shorten",
        .parameters = (const char *const *)arguments + (count > 0),
        .own = batchrun_plugin_entry(), .listen = follow, .context = stdout};
    batchrun_error error;
    batchrun_job *job = batchrun_job_open(&settings, &error);
    batchrun_outcome outcome = job ? batchrun_job_run(job, &error) : error.outcome;
    char *status = outcome ? NULL : batchrun_job_status(job, &error);
    puts(status ? status : error.message);
    free(status);
    batchrun_job_close(job);
    return (int)outcome;
}
