/* batchrun history: shows every execution, oldest first. */

#include "cli/command.h"
#include "cli/report.h"

static void print_text(void *out, const execution_report *report)
{
    report_print(out, report);
}

static void print_json(void *out, const execution_report *report)
{
    output_json_item(out, report_json(report));
}

static exit_code perform(invocation *call)
{
    execution_filter filter;
    if (!command_filter(call, &filter))
        return EXIT_USAGE;
    error err;
    const bool json = call->given.json;
    repository *const store = command_open_state(call, REPOSITORY_READ, &err);
    const bool listed =
        store &&
        repository_executions(store, &filter, json ? print_json : print_text, &call->out, &err);
    repository_close(store);
    if (!listed)
        return command_fail(&err);
    if (json)
        output_json_end(&call->out);
    return EXIT_DONE;
}

const command history_command = {
    .name = "history",
    .operands = "FILE [JOB [name=value ...]]",
    .help = "Show every execution, oldest first",
    .job = JOB_OPTIONAL,
    .takes_settings = true,
    .perform = perform,
};
