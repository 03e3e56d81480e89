/* batchrun components: the reference of readers, processors, writers and tasklets, made from their
 * option tables, as text, JSON, a man page, a schema or the page docs/components.md. */

#include "base/memory.h"
#include "cli/manual.h"
#include "cli/schema.h"
#include "spec/nearest.h"

static const char *const type_names[] = {
    [BATCHRUN_TEXT] = "text",         [BATCHRUN_INT] = "int",       [BATCHRUN_BOOL] = "bool",
    [BATCHRUN_NUMBER] = "number",     [BATCHRUN_SIZE] = "size",     [BATCHRUN_PATH] = "path",
    [BATCHRUN_DURATION] = "duration", [BATCHRUN_CHOICE] = "choice", [BATCHRUN_STEP] = "step",
    [BATCHRUN_TEXTS] = "texts",       [BATCHRUN_PATHS] = "paths",   [BATCHRUN_PAIRS] = "mapping",
    [BATCHRUN_GROUP] = "group",       [BATCHRUN_GROUPS] = "groups",
};

static const char page_start[] =
    "# Components\n\n"
    "<!-- `make docs` writes this page from the components' option tables. -->\n\n"
    "`batchrun components TYPE` shows the same for one type.\n\n"
    "An option of type `texts` or `paths` takes one value or a list. A `mapping` takes names with\n"
    "texts. A `group` holds the options named after it, and `groups` is a list of such groups. A\n"
    "`step` is the name of an earlier step.\n";

static json_t *options_json(const batchrun_option *options)
{
    json_t *const list = json_array();
    for (const batchrun_option *option = options; option && option->name; option++)
        json_array_append_new(
            list,
            json_pack("{so ss sb so so so so}", "name", json_from_text(option->name), "type",
                      type_names[option->type], "required", option->required, "default",
                      json_from_text(option->fallback), "choices", json_from_texts(option->choices),
                      "help", json_from_text(option->help), "options",
                      option->members ? options_json(option->members) : json_null()));
    return list;
}

static json_t *component_json(const batchrun_component *component)
{
    return json_pack("{ss so so so}", "kind", spec_kind_name(component->kind), "type",
                     json_from_text(component->type), "help", json_from_text(component->help),
                     "options", options_json(component->options));
}

/* `quote` goes around each choice. */
static const char *accepted_values(arena *pool, const batchrun_option *option, const char *quote)
{
    const char *text = type_names[option->type];
    for (const char *const *choice = option->choices; choice && *choice; choice++) {
        const bool first = choice == option->choices;
        const char *const joint = choice[1] ? ", " : " or ";
        text = arena_format(pool, "%s%s%s%s%s", first ? "" : text, first ? "" : joint, quote,
                            *choice, quote);
    }
    return text;
}

static const char *help_of(const char *help)
{
    return help ?: "";
}

static const char *option_heading(arena *pool, const char *name, const batchrun_option *option)
{
    const char *presence = option->required ? "required" : "optional";
    if (option->fallback && option->fallback[0])
        presence = arena_format(pool, "default %s", option->fallback);
    return arena_format(pool, "%s: %s, %s", name, accepted_values(pool, option, ""), presence);
}

static void print_option_item(invocation *call, const char *name, const batchrun_option *option)
{
    manual_item(call, option_heading(&call->pool, name, option), help_of(option->help));
}

static void print_option(invocation *call, const char *name, const batchrun_option *option)
{
    output_line(&call->out, "  %s", option_heading(&call->pool, name, option));
    if (option->help)
        output_line(&call->out, "      %s", option->help);
}

/* Text for a cell of a Markdown table, in which only what stands between backticks is markup. */
static const char *table_cell(arena *pool, const char *text)
{
    char *const cell = ARENA_NEW(pool, char, 2 * strlen(text) + 1);
    bool in_code = false;
    for (char *to = cell; *text; *to++ = *text++) {
        in_code ^= *text == '`';
        if (*text == '|' || (!in_code && strchr("\\*<[$", *text)))
            *to++ = '\\';
    }
    return cell;
}

static void print_option_row(invocation *call, const char *name, const batchrun_option *option)
{
    arena *const pool = &call->pool;
    const char *fallback = option->required ? "required" : "";
    if (option->fallback && option->fallback[0])
        fallback = arena_format(pool, "`%s`", option->fallback);
    output_line(&call->out, "| `%s` | %s | %s | %s |", name,
                table_cell(pool, accepted_values(pool, option, "`")), table_cell(pool, fallback),
                table_cell(pool, help_of(option->help)));
}

typedef void option_printer(invocation *call, const char *name, const batchrun_option *option);

static void print_options(invocation *call, option_printer *print, const char *prefix,
                          const batchrun_option *options)
{
    for (const batchrun_option *option = options; option && option->name; option++) {
        const char *const name = arena_format(&call->pool, "%s%s", prefix, option->name);
        print(call, name, option);
        if (option->members)
            print_options(call, print, arena_format(&call->pool, "%s.", name), option->members);
    }
}

static void print_section(invocation *call, const batchrun_component *component)
{
    output *const out = &call->out;
    output_raw(out, arena_format(&call->pool, "\n## `%s` %s\n\n%s.\n", component->type,
                                 spec_kind_name(component->kind), help_of(component->help)));
    if (component->options && component->options->name)
        output_raw(out, "\n| Option | Type | Default | Meaning |\n|---|---|---|---|\n");
    print_options(call, print_option_row, "", component->options);
}

static void print_man_page(invocation *call, const batchrun_component *const *chosen)
{
    manual_begin(call, "batchrun-components", 7, "readers, processors, writers and tasklets");
    manual_line(call, ".SH", "COMPONENTS");
    for (const batchrun_component *component; (component = *chosen); chosen++) {
        manual_line(
            call, ".SS",
            arena_format(&call->pool, "%s %s", component->type, spec_kind_name(component->kind)));
        manual_line(call, NULL, help_of(component->help));
        print_options(call, print_option_item, "", component->options);
    }
}

static void print_details(invocation *call, const batchrun_component *component, bool first)
{
    output_raw(&call->out, first ? "" : "\n");
    output_line(&call->out, "%s %s: %s", component->type, spec_kind_name(component->kind),
                help_of(component->help));
    print_options(call, print_option, "", component->options);
}

static void print_summary(output *out, const batchrun_component *component, bool first_of_kind)
{
    if (first_of_kind)
        output_line(out, "%ss:", spec_kind_name(component->kind));
    output_line(out, "  %-12s %s", component->type, help_of(component->help));
}

static void print_rest(output *out, const component_registry *known)
{
    for (size_t i = 0; known->plugin_count && known->sources[i]; i++) {
        output_raw(out, i ? "" : "sources:\n");
        output_line(out, "  %s://", known->sources[i]->scheme);
    }
    for (size_t i = 0; known->functions && known->functions[i]; i++) {
        output_raw(out, i ? "" : "SQL functions:\n");
        output_line(out, "  %-12s %s", known->functions[i]->name,
                    help_of(known->functions[i]->help));
    }
    output_raw(out, "\n`batchrun components TYPE` shows the options of one.\n");
}

/* Those of one type, or all if `type` is NULL, kind by kind. Ends with NULL. */
static const batchrun_component *const *choose(arena *pool, const component_registry *known,
                                               const char *type)
{
    const batchrun_component **const chosen =
        ARENA_NEW(pool, const batchrun_component *, known->count + 1);
    size_t count = 0;
    for (size_t kind = 0; kind <= BATCHRUN_TASKLET; kind++)
        for (size_t i = 0; i < known->count; i++)
            if (known->items[i]->kind == kind &&
                (!type || strcmp(known->items[i]->type, type) == 0))
                chosen[count++] = known->items[i];
    return chosen;
}

static exit_code refuse_type(invocation *call, const component_registry *known, const char *type)
{
    nearest search = {.typed = type};
    for (size_t i = 0; i < known->count; i++)
        nearest_offer(&search, known->items[i]->type);
    diagnostics_add(&call->found, (source_place){0},
                    search.best ? nearest_hint(&call->pool, &search)
                                : "`batchrun components` lists them",
                    "no component has the type \"%s\"", type);
    return EXIT_USAGE;
}

static exit_code perform(invocation *call)
{
    const char *const type = call->settings.count ? call->settings.items[0] : NULL;
    const component_registry *const known = call->file ? call->file->registry : &command_registry;
    const batchrun_component *const *const chosen = choose(&call->pool, known, type);
    if (type && !chosen[0])
        return refuse_type(call, known, type);
    if (call->given.schema)
        output_json(&call->out, schema_of_job_file(&call->pool, known));
    else if (call->given.man)
        print_man_page(call, chosen);
    if (call->given.schema || call->given.man)
        return EXIT_DONE;
    const bool json = call->given.json, markdown = call->given.markdown && !json;
    if (markdown)
        output_raw(&call->out, page_start);
    for (size_t i = 0; chosen[i]; i++) {
        if (json)
            output_json_item(&call->out, component_json(chosen[i]));
        else if (markdown)
            print_section(call, chosen[i]);
        else if (type)
            print_details(call, chosen[i], i == 0);
        else
            print_summary(&call->out, chosen[i], i == 0 || chosen[i - 1]->kind != chosen[i]->kind);
    }
    if (json)
        output_json_end(&call->out);
    else if (!markdown && !type)
        print_rest(&call->out, known);
    return EXIT_DONE;
}

const command components_command = {
    .name = "components",
    .operands = "[FILE] [TYPE]",
    .help = "Show the components, with those of FILE's plugins, or the options of one type",
    .without_file = true,
    .perform = perform,
};
