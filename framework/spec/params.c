#include "spec/params.h"

#include "base/memory.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/options.h"
#include "spec/value.h"

#include <string.h>

static const char *const type_names[] = {"text",     "int",  "bool",   "size",
                                         "duration", "path", "choice", NULL};
static const batchrun_type types[COUNT_OF(type_names) - 1] = {
    BATCHRUN_TEXT,     BATCHRUN_INT,  BATCHRUN_BOOL,  BATCHRUN_SIZE,
    BATCHRUN_DURATION, BATCHRUN_PATH, BATCHRUN_CHOICE};

typedef struct {
    int type;
    const node *fallback;
    const node *help;
    bool identifying;
    batchrun_list choices;
} param_keys;

static const batchrun_option param_options[] = {
    {"type", BATCHRUN_CHOICE, offsetof(param_keys, type), .fallback = "text",
     .choices = type_names},
    {"default", OPTION_LITERAL, offsetof(param_keys, fallback), .required = false},
    {"help", OPTION_LITERAL, offsetof(param_keys, help), .required = false},
    {"identifying", BATCHRUN_BOOL, offsetof(param_keys, identifying), .fallback = "true"},
    {"choices", BATCHRUN_TEXTS, offsetof(param_keys, choices), .required = false},
    {0},
};

/* ---- Values ---- */

static const char *parse_param(arena *pool, const param_spec *param, const char *text,
                               source_place place, const char *folder, diagnostics *found)
{
    if (!*text)
        return "";
    const batchrun_option option = {.type = param->type,
                                    .least = param->type == BATCHRUN_INT ? INT64_MIN : 0,
                                    .choices = param->choices};
    const value_origin origin = {arena_format(pool, "parameter %s", param->name), place, folder};
    return value_parse(pool, &option, text, origin, NULL, found);
}

/* A default sees the environment and the parameters above it. NULL if it has no known value. */
static const char *default_value(binder *bind, size_t index)
{
    const param_spec *param = &bind->job->params[index];
    const node *fallback = param->fallback_node;
    if (!fallback)
        return NULL;
    if (node_is_null(fallback) && param->type != BATCHRUN_TEXT && param->type != BATCHRUN_CHOICE)
        return "";
    bind->visible_params = index;
    bind->has_instance = false;
    const char *text = binder_text(bind, fallback, "default");
    if (!text)
        return NULL;
    return parse_param(bind->pool, param, text, fallback->place, bind->file->folder, bind->found);
}

/* ---- Declarations ---- */

static void check_choices(binder *bind, const param_spec *param, node_entry entry)
{
    if (param->type == BATCHRUN_CHOICE && !param->choices)
        diagnostics_add(bind->found, entry.key->place, "list them, as in choices: [fast, safe]",
                        "parameter %s needs \"choices\"", param->name);
    if (param->type != BATCHRUN_CHOICE && param->choices)
        diagnostics_add(bind->found, entry.key->place, "write type: choice",
                        "parameter %s has choices, but its type is %s", param->name,
                        param->type_name);
}

static param_spec load_param(binder *bind, node_entry entry)
{
    const char *name = entry.key->text;
    if (binder_expect_name(bind, entry.key, "parameter") && strcmp(name, "instance") == 0)
        diagnostics_add(bind->found, entry.key->place, "choose another name",
                        "\"instance\" cannot name a parameter: ${instance} is built in");

    const size_t mistakes = bind->found->count;
    param_keys keys = {0};
    options_bind(bind, (option_table){"a parameter", param_options, NULL}, entry.value, &keys);
    param_spec param = {.name = name,
                        .type = types[keys.type],
                        .type_name = type_names[keys.type],
                        .help = keys.help ? keys.help->text : NULL,
                        .fallback = keys.fallback ? keys.fallback->text : NULL,
                        .choices = keys.choices.count ? keys.choices.items : NULL,
                        .identifying = keys.identifying,
                        .fallback_node = keys.fallback};
    if (bind->found->count == mistakes)
        check_choices(bind, &param, entry);
    /* Without a type that holds, the default can only be checked as text. */
    if ((param.type == BATCHRUN_CHOICE) != (param.choices != NULL))
        param.type = BATCHRUN_TEXT;
    return param;
}

void params_load(arena *pool, job_spec *job, const node *declared, diagnostics *found)
{
    name_table *names = ARENA_NEW(pool, name_table, 1);
    job->param_names = names;
    if (node_is_null(declared) || !node_expect(declared, NODE_MAPPING, "params", found))
        return;

    param_spec *params = ARENA_NEW(pool, param_spec, declared->count);
    binder literal = {.pool = pool, .found = found, .file = job->file, .verbatim = true};
    for (size_t i = 0; i < declared->count; i++) {
        params[i] = load_param(&literal, declared->entries[i]);
        name_table_set(pool, names, params[i].name, i);
    }
    job->params = params;
    job->param_count = declared->count;

    binder checker = binder_for_job(pool, job, NULL, found);
    for (size_t i = 0; i < job->param_count; i++)
        default_value(&checker, i);
}

/* ---- The command line ---- */

static const source_place command_line = {0};

static void report_unknown(arena *pool, const job_spec *job, const char *name, diagnostics *found)
{
    nearest search = {.typed = name};
    for (size_t i = 0; i < job->param_count; i++)
        nearest_offer(&search, job->params[i].name);
    diagnostics_add(found, command_line,
                    search.count ? nearest_hint(pool, &search) : "this job takes no parameters",
                    "job %s has no parameter %s", job->name, diagnostic_quote(pool, name));
}

/* Returns the text after "name=" for each parameter, or NULL where there is no such argument. */
static const char **match_arguments(arena *pool, const job_spec *job, batchrun_list arguments,
                                    diagnostics *found)
{
    const char **texts = ARENA_NEW(pool, const char *, job->param_count);
    for (size_t i = 0; i < arguments.count; i++) {
        const char *argument = arguments.items[i];
        const char *equals = strchrnul(argument, '=');
        const char *name = arena_copy(pool, argument, (size_t)(equals - argument));
        const ptrdiff_t index = name_table_get(job->param_names, name);
        if (!*equals || !*name)
            diagnostics_add(found, command_line,
                            "put no space around the =, and put a value with spaces in quotes",
                            "%s is not of the form name=value", diagnostic_quote(pool, argument));
        else if (index < 0)
            report_unknown(pool, job, name, found);
        else if (texts[index])
            diagnostics_add(found, command_line, "give it once", "parameter %s is given twice",
                            name);
        else
            texts[index] = equals + 1;
    }
    return texts;
}

static void report_missing(arena *pool, const param_spec *param, diagnostics *found)
{
    const char *hint =
        arena_format(pool, "add %s=VALUE to the command (%s%s%s)", param->name, param->type_name,
                     param->help ? ": " : "", param->help ? param->help : "");
    diagnostics_add(found, command_line, hint, "parameter %s is missing", param->name);
}

static bool resolve(arena *pool, const job_spec *job, batchrun_list arguments, const char *here,
                    bool with_defaults, param_values *result, diagnostics *found)
{
    const size_t mistakes = found->count;
    const char **texts = match_arguments(pool, job, arguments, found);
    const char **values = ARENA_NEW(pool, const char *, job->param_count);
    binder bind = binder_for_job(pool, job, &(bind_scope){.params = values}, found);
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *param = &job->params[i];
        if (texts[i])
            values[i] =
                parse_param(pool, param, arena_text(pool, texts[i]), command_line, here, found);
        else if (with_defaults && param->fallback)
            values[i] = default_value(&bind, i);
        else if (with_defaults)
            report_missing(pool, param, found);
    }
    *result = values;
    return found->count == mistakes;
}

bool spec_resolve_params(arena *pool, const job_spec *job, batchrun_list arguments,
                         const char *here, param_values *values, diagnostics *found)
{
    return resolve(pool, job, arguments, here, true, values, found);
}

bool spec_given_params(arena *pool, const job_spec *job, batchrun_list arguments, const char *here,
                       param_values *values, diagnostics *found)
{
    return resolve(pool, job, arguments, here, false, values, found);
}

param_values spec_default_params(arena *pool, const job_spec *job)
{
    /* What a run would call missing is here just not known. */
    diagnostics ignored = {.pool = pool};
    param_values values = NULL;
    resolve(pool, job, (batchrun_list){0}, job->file->folder, true, &values, &ignored);
    return values;
}
