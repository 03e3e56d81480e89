/* batchrun purge: drops the history of finished instances. */

#include "base/clock.h"
#include "cli/command.h"
#include "cli/format.h"

#include <unistd.h>

static exit_code perform(invocation *call)
{
    error err;
    uint64_t instances = 0;
    repository *const store = command_open_state(call, REPOSITORY_READ, &err);
    const bool purged =
        store && repository_purge(store, call->file->name, call->job ? call->job->name : NULL,
                                  clock_wall() - call->given.older_than, &instances, &err);
    repository_close(store);
    if (!purged)
        return command_fail(&err);
    const verbosity level = call->given.verbosity;
    if (level == VERBOSITY_VERBOSE || (level == VERBOSITY_NORMAL && isatty(STDERR_FILENO)))
        console_line("dropped the history of %s instance%s", format_count(&call->pool, instances),
                     instances == 1 ? "" : "s");
    return EXIT_DONE;
}

const command purge_command = {
    .name = "purge",
    .operands = "FILE [JOB] --older-than D",
    .help = "Drop the history of finished instances",
    .job = JOB_OPTIONAL,
    .perform = perform,
};
