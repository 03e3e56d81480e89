/* The values that a job's parameters get: from the command line, a default, a file or a step. */
#include "base/clock.h"
#include "base/url.h"
#include "spec/date.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/node.h"
#include "spec/params.h"
#include "spec/schedule.h"
#include "spec/secret_file.h"
#include "spec/secrets.h"
#include "spec/value.h"

#include <string.h>

/* ---- One value ---- */

static const char *parse_date(arena *pool, const char *text, value_origin origin, param_origin from,
                              diagnostics *found)
{
    const char *const date = date_parse(pool, text, calendar_day_at(from.now, from.timezone));
    return date ?: value_refuse(origin, text, "is not a date", DATE_HINT, found);
}

static const char *parse_param(binder *bind, const param_spec *param, const char *text,
                               source_place place, param_origin from)
{
    if (!*text)
        return "";
    const value_origin origin = {arena_format(bind->pool, "parameter %s", param->name), place,
                                 place.file ? bind->file->folder : from.here,
                                 .secret = param->secret};
    if (param->date)
        return parse_date(bind->pool, text, origin, from, bind->found);
    const batchrun_option option = {.type = param->type,
                                    .least = param->type == BATCHRUN_INT ? INT64_MIN : 0,
                                    .choices = param->choices};
    return value_parse(bind->pool, &option, text, origin, NULL, bind->found);
}

/* A parameter's own keys see the environment and the parameters above it. */
static const char *key_text(binder *bind, const param_spec *param, const node *value,
                            const char *key)
{
    bind->visible_params = (size_t)(param - bind->job->params);
    bind->has_instance = false;
    bind->secret = param->secret && value == param->fallback_node;
    return binder_text(bind, value, key);
}

/* These three return NULL for a value that is at fault or not known. */

static const char *default_value(binder *bind, const param_spec *param, param_origin from)
{
    const node *fallback = param->fallback_node;
    const bool null_is_text =
        !param->date && (param->type == BATCHRUN_TEXT || param->type == BATCHRUN_CHOICE);
    if (node_is_null(fallback) && !null_is_text)
        return "";
    const char *text = key_text(bind, param, fallback, "default");
    return text ? parse_param(bind, param, text, fallback->place, from) : NULL;
}

static const char *file_path(binder *bind, const param_spec *param)
{
    const char *const text = key_text(bind, param, param->file_node, "file");
    if (!binder_expect_no_secret(bind, param->file_node, "file") || !text)
        return NULL;
    const value_origin origin = {"file", param->file_node->place, .folder = bind->file->folder};
    return value_parse(bind->pool, &(batchrun_option){.type = BATCHRUN_PATH}, text, origin, NULL,
                       bind->found);
}

static const char *file_value(binder *bind, const param_spec *param, param_origin from)
{
    const source_place place = param->file_node->place;
    const char *const path = file_path(bind, param);
    if (!path)
        return NULL;
    error err;
    const char *const text = secret_file_read(bind->pool, path, &err);
    if (text)
        return parse_param(bind, param, text, place, from);
    diagnostics_add(bind->found, place,
                    arena_format(bind->pool,
                                 "put the secret in that file, or add %s=VALUE to the command",
                                 param->name),
                    "parameter %s: %s", param->name, err.message);
    return NULL;
}

void param_check_source(binder *bind, param_spec *param, const node *declared)
{
    if (param->file_node)
        file_path(bind, param);
    bind->used_secret = false;
    if (param->fallback_node)
        default_value(bind, param, (param_origin){.now = clock_calendar_now()});
    param->secret |= bind->used_secret;
    const node *const identifying = node_get(declared, "identifying");
    if (param->secret && param->identifying && !node_is_null(identifying))
        diagnostics_add(bind->found, identifying->place,
                        "remove this key; identifying values are stored, and secrets are not",
                        "parameter %s holds a secret, so it cannot be identifying", param->name);
    param->identifying &= !param->secret;
}

/* ---- The command line ---- */

static const source_place command_line = {0};

/* A word that cannot be placed may be a secret that a space or a quote has cut off its name. */
static const char *quote_stray(arena *pool, const job_spec *job, const char *word)
{
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].secret)
            return "\"" SECRET_MASK "\"";
    return diagnostic_quote(pool, url_shown(pool, word));
}

static void report_unknown(arena *pool, const job_spec *job, const char *name, diagnostics *found)
{
    nearest search = {.typed = name};
    for (size_t i = 0; i < job->param_count; i++)
        nearest_offer(&search, job->params[i].name);
    diagnostics_add(found, command_line,
                    search.count ? nearest_hint(pool, &search) : "this job takes no parameters",
                    "job %s has no parameter %s", job->name,
                    search.best ? diagnostic_quote(pool, name) : quote_stray(pool, job, name));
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
                            "%s is not of the form name=value", quote_stray(pool, job, argument));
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
    const char *hint = arena_format(pool, "add %s=VALUE to the command (%s%s%s)", param->name,
                                    param->type_name, param->help ? ": " : "", param->help ?: "");
    diagnostics_add(found, command_line, hint, "parameter %s is missing", param->name);
}

/* Where values come from. Each level includes those before it. */
typedef enum { FROM_ARGUMENTS, FROM_DEFAULTS, FROM_FILES_BUT_EACH, FROM_FILES } value_sources;

static bool resolve(arena *pool, const job_spec *job, batchrun_list arguments, param_origin origin,
                    value_sources sources, param_values *result, diagnostics *found)
{
    const size_t mistakes = found->count;
    const char **texts = match_arguments(pool, job, arguments, found);
    const char **values = ARENA_NEW(pool, const char *, job->param_count);
    binder bind = binder_for_job(pool, job, &(bind_scope){.params = values}, found);
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *param = &job->params[i];
        if (texts[i])
            values[i] = parse_param(&bind, param, arena_text(pool, texts[i]), command_line, origin);
        else if (sources >= FROM_DEFAULTS && param->fallback_node)
            values[i] = default_value(&bind, param, origin);
        else if (sources >= FROM_FILES_BUT_EACH && param->file_node)
            values[i] = file_value(&bind, param, origin);
        else if (sources >= (param == job->each ? FROM_FILES : FROM_FILES_BUT_EACH))
            report_missing(pool, param, found);
    }
    *result = values;
    return found->count == mistakes;
}

bool spec_resolve_params(arena *pool, const job_spec *job, batchrun_list arguments,
                         param_origin origin, param_values *values, diagnostics *found)
{
    return resolve(pool, job, arguments, origin, FROM_FILES, values, found);
}

bool spec_given_params(arena *pool, const job_spec *job, batchrun_list arguments,
                       param_origin origin, param_values *values, diagnostics *found)
{
    return resolve(pool, job, arguments, origin, FROM_ARGUMENTS, values, found);
}

bool spec_resolve_folder_params(arena *pool, const job_spec *job, batchrun_list arguments,
                                param_origin origin, param_values *values, diagnostics *found)
{
    return resolve(pool, job, arguments, origin, FROM_FILES_BUT_EACH, values, found);
}

bool spec_params_for_file(arena *pool, const job_spec *job, const char *path, int64_t now,
                          const char **values, diagnostics *found)
{
    const size_t mistakes = found->count;
    const param_origin origin = {job->file->folder, now, spec_timezone(job)};
    binder bind = binder_for_job(pool, job, &(bind_scope){.params = values}, found);
    values[job->each - job->params] = path;
    for (size_t i = 0; i < job->param_count; i++)
        if (!values[i])
            values[i] = (job->params[i].file_node ? file_value
                                                  : default_value)(&bind, &job->params[i], origin);
    return found->count == mistakes;
}

param_values spec_default_params(arena *pool, const job_spec *job)
{
    /* What a run would call a mistake is here just not known. */
    const param_origin origin = {.here = job->file->folder, .now = clock_calendar_now()};
    diagnostics ignored = {.pool = pool};
    param_values values = NULL;
    resolve(pool, job, (batchrun_list){0}, origin, FROM_DEFAULTS, &values, &ignored);
    return values;
}

const char *spec_series(arena *pool, const job_spec *job, batchrun_list arguments,
                        param_values values)
{
    diagnostics ignored = {.pool = pool};
    const char **const texts = match_arguments(pool, job, arguments, &ignored);
    const char *series = "";
    bool moves = false;
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        moves |= param->date && param->identifying && !(texts[i] && date_is_fixed(pool, texts[i]));
        const char *const text = param->date ? texts[i] : url_shown(pool, values[i]);
        if (texts[i] && param->identifying)
            series = arena_format(pool, "%s%s=%zu:%s", series, param->name, strlen(text), text);
    }
    return moves ? series : NULL;
}

bool spec_nested_params(arena *pool, const step_spec *step, const step_plan *plan, int64_t now,
                        param_values *result, diagnostics *found)
{
    const size_t mistakes = found->count;
    const job_spec *const job = step->nested;
    const param_origin origin = {.here = job->file->folder, .now = now};
    const char **const values = ARENA_NEW(pool, const char *, job->param_count);
    binder bind = binder_for_job(pool, job, &(bind_scope){.params = values}, found);
    bind.checking = plan->only_checked;
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        size_t given = 0;
        while (given < plan->arguments.count &&
               strcmp(plan->arguments.names[given], param->name) != 0)
            given++;
        const char *const text =
            given < plan->arguments.count ? plan->arguments.values[given] : NULL;
        if (given < plan->arguments.count)
            values[i] = text ? parse_param(&bind, param, text, step->node->place, origin) : NULL;
        else if (param->fallback_node)
            values[i] = default_value(&bind, param, origin);
        else if (param->file_node)
            values[i] = plan->only_checked ? NULL : file_value(&bind, param, origin);
        else
            diagnostics_add(found, step->node->place, "give it under the step's params",
                            "job %s needs the parameter %s", job->name, param->name);
    }
    *result = values;
    return found->count == mistakes;
}
