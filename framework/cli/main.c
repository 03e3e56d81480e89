/* Picks the command, runs it, and turns its outcome into the process's. */

#include "base/clock.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/crash_report.h"
#include "cli/log.h"
#include "cli/schedule_process.h"
#include "cli/signals.h"
#include "library/launch.h"
#include "spec/nearest.h"

#include <jansson.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#define VERSION "0.1.0"

static const command *const commands[] = {
    &run_command,        &check_command,   &list_command,    &preview_command, &status_command,
    &history_command,    &stop_command,    &abandon_command, &purge_command,   &schedule_command,
    &next_command,       &enqueue_command, &queue_command,   &worker_command,  &serve_command,
    &components_command, &init_command,    &verify_command,  &manual_command,  &completion_command,
};

static exit_code print_help(arena *pool, output *out)
{
    output_raw(out, COMMAND_SUMMARY
               "\n\nUsage:\n  batchrun FILE JOB [name=value ...]\n      Short for run\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        output_line(out, "  batchrun %s%s%s", commands[i]->name, *commands[i]->operands ? " " : "",
                    commands[i]->operands);
        output_line(out, "      %s", commands[i]->help);
    }
    output_raw(out, "\nOptions, anywhere on the line:\n");
    for (const option_help *option = arguments_help(pool); option->name; option++)
        output_line(out, "  %-15s %s", option->form, option->help);
    output_raw(out, "\nExit codes: " COMMAND_EXIT_CODES "\n");
    return EXIT_DONE;
}

static const command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

static void refuse_command(invocation *call, const char *word)
{
    nearest search = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        nearest_offer(&search, commands[i]->name);
    diagnostics_add(&call->found, (source_place){0}, nearest_hint(&call->pool, &search),
                    "\"%s\" is neither a command nor a job file", word);
}

/* Leaves the command's operands in `words`. NULL, with a diagnostic, if there is no command. */
static const command *choose_command(invocation *call, batchrun_list *words)
{
    if (!words->count) {
        diagnostics_add(&call->found, (source_place){0},
                        "usage: batchrun FILE JOB [name=value ...]; see `batchrun --help`",
                        "no job file or command was named");
        return NULL;
    }
    const char *const first = words->items[0];
    const command *const named = find_command(first);
    if (named) {
        *words = (batchrun_list){words->items + 1, words->count - 1};
        return named;
    }
    if (strpbrk(first, "./") || access(first, F_OK) == 0)
        return &run_command;
    refuse_command(call, first);
    return NULL;
}

static exit_code perform_with_log(const command *chosen, invocation *call)
{
    run_log log;
    error err;
    if (!log_open(&log, call, &err))
        return command_fail(&err);
    call->log = &log;
    const exit_code code = chosen->perform(call);
    call->log = NULL;
    log_close(&log);
    return code;
}

static exit_code dispatch(invocation *call, int count, char **values)
{
    error err;
    if (!console_secure_descriptors(&err))
        return command_fail(&err);
    if (!arguments_parse(&call->pool, count, values, &call->given, &call->found))
        return EXIT_USAGE;
    if (call->given.help)
        return print_help(&call->pool, &call->out);
    if (call->given.version) {
        output_line(&call->out, "batchrun " VERSION);
        return EXIT_DONE;
    }
    call->here = launch_here(&call->pool, &err);
    if (!call->here || !clock_check_calendar(&err))
        return command_fail(&err);
    batchrun_list words = call->given.words;
    const command *const chosen = choose_command(call, &words);
    if (chosen && chosen->loads_operands) {
        call->settings = words;
        return chosen->perform(call);
    }
    call->source = call->given.firing ? SCHEDULE_PROCESS_SOURCE : NULL;
    if (!chosen || !command_load_operands(chosen, words, call))
        return EXIT_USAGE;
    return chosen == &run_command ? perform_with_log(chosen, call) : chosen->perform(call);
}

int main(int count, char **values)
{
    signals_ignore_write_faults();
    crash_report_begin();
    /* Otherwise every allocation in SQLite takes one lock that all workers share. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    /* Otherwise jansson would leave a member out of a report, and go on. */
    json_set_alloc_funcs(memory_allocate, free);
    invocation call = {
        .found.pool = &call.pool, .commands = commands, .command_count = COUNT_OF(commands)};
    exit_code code = dispatch(&call, count, values);
    command_print_diagnostics(&call);
    if (!output_close(&call.out)) {
        const exit_code write_failure = command_fail(&call.out.failure);
        code = code == EXIT_DONE ? write_failure : code;
    }
    arena_free(&call.pool);
    if (code == EXIT_STOPPED)
        signals_end_if_caught();
    return (int)code;
}
