/* batchrun manual: the page batchrun(1), made from the tables of commands and options. */
#include "cli/manual.h"

static const char *escaped(arena *pool, const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['"'] = "\\(dq", ['\''] = "\\(aq",
        ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti", ['\n'] = " "};
    buffer plain = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const char *const escape = *at < 128 ? escapes[*at] : NULL;
        buffer_add(&plain, escape ?: (const char *)at, escape ? strlen(escape) : 1);
    }
    return buffer_keep(&plain, pool);
}

void manual_line(invocation *call, const char *macro, const char *text)
{
    const char *const line = escaped(&call->pool, text);
    output_raw(&call->out, macro ? arena_format(&call->pool, "%s \"%s\"\n", macro, line)
                                 : arena_format(&call->pool, "\\&%s\n", line));
}

void manual_item(invocation *call, const char *term, const char *meaning)
{
    output_raw(&call->out, ".TP\n");
    manual_line(call, ".B", term);
    manual_line(call, NULL, meaning);
}

void manual_begin(invocation *call, const char *name, int section, const char *summary)
{
    output_line(&call->out, ".TH %s %d \"\" batchrun", name, section);
    output_raw(&call->out, ".nh\n.ad l\n.SH NAME\n");
    output_line(&call->out, "%s \\- %s", name, summary);
}

static void print_commands(invocation *call)
{
    manual_line(call, ".SH", "COMMANDS");
    for (size_t i = 0; i < call->command_count; i++) {
        const command *const listed = call->commands[i];
        manual_item(call, arena_format(&call->pool, "%s %s", listed->name, listed->operands),
                    listed->help);
    }
}

static void print_options(invocation *call)
{
    manual_line(call, ".SH", "OPTIONS");
    for (const option_help *option = arguments_help(&call->pool); option->name; option++)
        manual_item(call, option->form, option->help);
}

static exit_code perform(invocation *call)
{
    if (call->settings.count) {
        command_refuse_usage(&manual_command, call, "manual takes no argument");
        return EXIT_USAGE;
    }
    manual_begin(call, "batchrun", 1, "run restartable batch jobs");
    output_raw(&call->out, ".SH SYNOPSIS\n.B batchrun\nFILE JOB [name=value ...]\n.br\n"
                           ".B batchrun\nCOMMAND [OPERAND ...]\n.SH DESCRIPTION\n");
    manual_line(call, NULL, COMMAND_SUMMARY);
    print_commands(call);
    print_options(call);
    manual_line(call, ".SH", "EXIT STATUS");
    manual_line(call, NULL, COMMAND_EXIT_CODES);
    output_raw(&call->out,
               ".SH SEE ALSO\n.BR batchrun\\-components (7),\n"
               "and the manual in share/doc/batchrun under the installation's prefix.\n");
    return EXIT_DONE;
}

const command manual_command = {
    .name = "manual",
    .operands = "",
    .help = "Print the source of the man page",
    .without_file = true,
    .perform = perform,
};
