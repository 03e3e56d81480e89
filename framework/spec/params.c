#include "spec/params.h"

#include "base/memory.h"
#include "base/url.h"
#include "spec/grammar.h"
#include "spec/name_table.h"
#include "spec/options.h"
#include "spec/secrets.h"

#include <string.h>

static const char *const type_names[] = {"text", "int",  "bool",   "size", "duration",
                                         "date", "path", "choice", NULL};
static const batchrun_type types[COUNT_OF(type_names) - 1] = {
    BATCHRUN_TEXT,     BATCHRUN_INT,  BATCHRUN_BOOL, BATCHRUN_SIZE,
    BATCHRUN_DURATION, BATCHRUN_TEXT, BATCHRUN_PATH, BATCHRUN_CHOICE};

typedef struct {
    int type;
    const node *fallback;
    const node *help;
    const node *file;
    bool identifying, secret;
    batchrun_list choices;
} param_keys;

const batchrun_option param_options[] = {
    {"type", BATCHRUN_CHOICE, offsetof(param_keys, type), .fallback = "text",
     .choices = type_names},
    {"default", OPTION_LITERAL, offsetof(param_keys, fallback), .required = false},
    {"help", OPTION_LITERAL, offsetof(param_keys, help), .required = false},
    {"identifying", BATCHRUN_BOOL, offsetof(param_keys, identifying), .fallback = "true"},
    {"secret", BATCHRUN_BOOL, offsetof(param_keys, secret), .fallback = "false"},
    {"file", OPTION_LITERAL, offsetof(param_keys, file), .required = false},
    {"choices", BATCHRUN_TEXTS, offsetof(param_keys, choices), .required = false},
    {0},
};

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

static void check_file(binder *bind, const param_spec *param)
{
    if (param->file_node && !param->secret)
        diagnostics_add(bind->found, param->file_node->place, "add secret: true",
                        "parameter %s has a file, but is not secret", param->name);
    if (param->file_node && param->fallback_node)
        diagnostics_add(bind->found, param->file_node->place, "keep one of them",
                        "parameter %s has both a file and a default", param->name);
}

/* A secret's default is shown only if it is empty or says where the secret comes from. */
static const char *shown_default(const param_keys *keys)
{
    const char *const text = keys->fallback ? keys->fallback->text : NULL;
    if (!text || !*text || !keys->secret)
        return text;
    return strncmp(text, "${", 2) == 0 && strcmp(strchrnul(text, '}'), "}") == 0 ? text
                                                                                 : SECRET_MASK;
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
                        .fallback = url_shown(bind->pool, shown_default(&keys)),
                        .choices = keys.choices.count ? keys.choices.items : NULL,
                        .identifying = keys.identifying,
                        .date = strcmp(type_names[keys.type], "date") == 0,
                        .secret = keys.secret,
                        .fallback_node = keys.fallback,
                        .file_node = keys.file};
    if (bind->found->count == mistakes) {
        check_choices(bind, &param, entry);
        check_file(bind, &param);
    }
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
    for (size_t i = 0; i < job->param_count; i++) {
        param_check_source(&checker, &params[i], declared->entries[i].value);
        job->dated |= params[i].date && params[i].identifying;
    }
}
