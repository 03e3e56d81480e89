/* batchrun completion: scripts for bash and zsh, made from the tables of commands and options.
 * They never run batchrun, since loading a job file runs the code of its plugins. */

#include "cli/command.h"

static const char *component_types(arena *pool)
{
    const char *types = "";
    for (size_t i = 0; i < command_registry.count; i++) {
        const char *const word = arena_format(pool, " %s ", command_registry.items[i]->type);
        if (!strstr(arena_format(pool, "%s ", types), word))
            types = arena_format(pool, "%s %s", types, command_registry.items[i]->type);
    }
    return types + 1;
}

static void print_bash(invocation *call)
{
    arena *const pool = &call->pool;
    const char *commands = "", *options = "", *with_value = "";
    for (size_t i = 0; i < call->command_count; i++)
        commands = arena_format(pool, "%s %s", commands, call->commands[i]->name);
    for (const option_help *option = arguments_help(pool); option->name; option++) {
        options = arena_format(pool, "%s %s", options, option->name);
        if (option->value)
            with_value = arena_format(pool, "%s|%s", with_value, option->name);
    }
    output_raw(&call->out,
               arena_format(pool,
                            "_batchrun() {\n"
                            "    local words=\n"
                            "    case $3 in\n"
                            "    %s|=) return ;;\n"
                            "    components) words='%s' ;;\n"
                            "    esac\n"
                            "    ((COMP_CWORD == 1)) && words='%s'\n"
                            "    [[ $2 == -* ]] && words='%s'\n"
                            "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\"\n"
                            "        ((COMP_CWORD == 1)) && compgen -f -- \"$2\")\n"
                            "}\n"
                            "complete -o default -o filenames -F _batchrun batchrun\n",
                            with_value + 1, component_types(pool), commands + 1, options + 1));
}

/* For a description inside single quotes. */
static const char *zsh_text(arena *pool, const char *text)
{
    char *const quoted = ARENA_NEW(pool, char, 4 * strlen(text) + 1);
    for (char *to = quoted; *text; *to++ = *text++)
        to = stpcpy(to, *text == '\'' ? "'\\'" : strchr("[]:\\", *text) ? "\\" : "");
    return quoted;
}

static void print_zsh(invocation *call)
{
    output *const out = &call->out;
    output_raw(out, "#compdef batchrun\n\nlocal context state state_descr line\n"
                    "typeset -A opt_args\nlocal -a commands=(\n");
    for (size_t i = 0; i < call->command_count; i++)
        output_line(out, "  '%s:%s'", call->commands[i]->name,
                    zsh_text(&call->pool, call->commands[i]->help));
    output_raw(out, ")\n_arguments -S \\\n");
    for (const option_help *option = arguments_help(&call->pool); option->name; option++)
        output_line(out, "  '%s%s[%s]%s' \\", option->name, option->value ? "=" : "",
                    zsh_text(&call->pool, option->help),
                    option->value ? arena_format(&call->pool, ":%s:_files", option->value) : "");
    output_raw(out, arena_format(&call->pool,
                                 "  '1: :->first' '*: :->rest' && return\n"
                                 "[[ -n $state ]] || return\n"
                                 "[[ $state == first ]] && _describe command commands\n"
                                 "[[ $state == rest && $line[1] == components ]] && compadd %s\n"
                                 "compset -P 1 '*='\n"
                                 "_files\n",
                                 component_types(&call->pool)));
}

static exit_code perform(invocation *call)
{
    const char *const shell = call->settings.count ? call->settings.items[0] : "";
    if (strcmp(shell, "bash") != 0 && strcmp(shell, "zsh") != 0) {
        command_refuse_usage(&completion_command, call, "name the shell: bash or zsh");
        return EXIT_USAGE;
    }
    (strcmp(shell, "bash") == 0 ? print_bash : print_zsh)(call);
    return EXIT_DONE;
}

const command completion_command = {
    .name = "completion",
    .operands = "bash|zsh",
    .help = "Print the script that lets a shell complete commands and options",
    .without_file = true,
    .perform = perform,
};
