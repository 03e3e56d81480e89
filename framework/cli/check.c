/* batchrun check: validates a job file and runs nothing. */

#include "cli/command.h"
#include "engine/job.h"
#include "schedule/schedule.h"

#include <unistd.h>

static exit_code perform(invocation *call)
{
    const spec_file *const file = call->file;
    bool valid = true;
    for (size_t i = 0; i < file->job_count; i++) {
        const job_spec *const job = &file->jobs[i];
        valid = job_check(job, spec_default_params(&call->pool, job), &call->found) && valid;
        schedule plan;
        valid = (!job->schedule || schedule_load(&call->pool, job, &plan, &call->found)) && valid;
    }
    if (!valid)
        return EXIT_USAGE;
    const verbosity level = call->given.verbosity;
    if (level == VERBOSITY_VERBOSE || (level == VERBOSITY_NORMAL && isatty(STDERR_FILENO)))
        console_line("%s: %zu job%s, no mistakes", file->shown, file->job_count,
                     file->job_count == 1 ? "" : "s");
    return EXIT_DONE;
}

const command check_command = {
    .name = "check",
    .operands = "FILE",
    .help = "Validate the job file and run nothing",
    .job = JOB_NONE,
    .perform = perform,
};
