#include "spec/binder.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/path.h"
#include "spec/date.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/routes.h"
#include "spec/scalar.h"
#include "spec/secrets.h"

#include <stdlib.h>

#define ENVIRONMENT_PREFIX "env."
#define RESULT_PREFIX "steps."
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_SIGNS "0123456789_"

enum { LONGEST_NAME = 100 };

binder binder_for_job(arena *pool, const job_spec *job, const bind_scope *scope, diagnostics *found)
{
    return (binder){.pool = pool,
                    .found = found,
                    .file = job->file,
                    .job = job,
                    .visible_params = job->param_count,
                    .has_instance = true,
                    .scope = scope ? *scope : (bind_scope){0},
                    .checking = !scope};
}

static const char *not_known(binder *bind)
{
    bind->incomplete = true;
    return NULL;
}

static const char *reference_hint(binder *bind, const char *name)
{
    nearest search = {.typed = name};
    const size_t offered = bind->job && !diagnostics_full(bind->found) ? bind->visible_params : 0;
    for (size_t i = 0; i < offered; i++)
        nearest_offer(&search, bind->job->params[i].name);
    if (bind->has_instance)
        nearest_offer(&search, "instance");
    if (search.best)
        return nearest_hint(bind->pool, &search);
    if (*name && !name[strspn(name, CAPITALS NAME_SIGNS)])
        return arena_format(bind->pool, "for the environment variable, write ${env.%s}", name);
    if (!bind->has_instance)
        return bind->job ? "a default may use ${env.NAME} and the parameters above it"
                         : "only ${env.NAME} can be used here";
    return "declare it under params, or write $${ for a literal ${";
}

static const char *look_up_environment(binder *bind, source_place place, const char *name)
{
    if (!*name || name[strspn(name, CAPITALS NAME_SIGNS "abcdefghijklmnopqrstuvwxyz")]) {
        diagnostics_add(bind->found, place, "write ${env.NAME}, with letters, digits and _",
                        "%s cannot name an environment variable",
                        diagnostic_quote(bind->pool, name));
        return NULL;
    }
    if (bind->checking)
        return not_known(bind);
    const char *value = getenv(name);
    if (!value)
        diagnostics_add(bind->found, place, "export it, or use a parameter with a default",
                        "the environment variable %s is not set", name);
    return value;
}

/* NULL if there is no such part. */
static const char *path_part(arena *pool, const char *path, const char *part)
{
    const char *const name = path_name(path);
    const char *const dot = strrchr(name, '.');
    if (!strcmp(part, "stem"))
        return dot && dot > name ? arena_copy(pool, name, (size_t)(dot - name)) : name;
    if (!strcmp(part, "folder"))
        return *path == '/' ? path_folder(pool, path) : "";
    return strcmp(part, "name") ? NULL : name;
}

static bool check_format(binder *bind, source_place place, const param_spec *param,
                         const char *format)
{
    if (param->type == BATCHRUN_PATH)
        return path_part(bind->pool, "", format) ||
               diagnostics_add(bind->found, place, "write name, stem or folder after the colon",
                               "a path has no part %s", diagnostic_quote(bind->pool, format));
    if (!param->date)
        return diagnostics_add(
            bind->found, place,
            arena_format(bind->pool, "write ${%s}, or give it type: date", param->name),
            "only a date takes a format, and the type of %s is %s", param->name, param->type_name);
    const char *const problem = date_check_format(bind->pool, format);
    return !problem ||
           diagnostics_add(bind->found, place, "%Y is the year, %m the month and %d the day",
                           "the format %s %s", diagnostic_quote(bind->pool, format), problem);
}

/* `format` is NULL if the reference has none. */
static const char *look_up_param(binder *bind, source_place place, const param_spec *param,
                                 const char *format)
{
    bind->per_day |= param->date && param->identifying;
    bind->used_secret |= param->secret;
    if (format && !check_format(bind, place, param, format))
        return NULL;
    if (param->secret && bind->masking)
        return SECRET_MASK;
    const char *const value =
        bind->scope.params ? bind->scope.params[param - bind->job->params] : NULL;
    if (!value)
        return not_known(bind);
    return format ? (param->date ? date_format : path_part)(bind->pool, value, format) : value;
}

ptrdiff_t spec_find_result(arena *pool, const job_spec *job, const char *reference,
                           const char **key)
{
    if (strncmp(reference, RESULT_PREFIX, strlen(RESULT_PREFIX)) != 0)
        return -1;
    const char *const name = reference + strlen(RESULT_PREFIX);
    const char *const dot = strchrnul(name, '.');
    *key = dot + 1;
    return *dot && dot[1]
               ? name_table_get(job->step_names, arena_copy(pool, name, (size_t)(dot - name)))
               : -1;
}

static const char *look_up_result(binder *bind, source_place place, const char *reference)
{
    const char *key = NULL;
    const ptrdiff_t index = spec_find_result(bind->pool, bind->job, reference, &key);
    if (index < 0 || (size_t)index == bind->step) {
        const char *const name = reference + strlen(RESULT_PREFIX);
        nearest search = {.typed = arena_copy(bind->pool, name, strcspn(name, "."))};
        for (size_t i = 0; i < bind->job->step_count && !diagnostics_full(bind->found); i++)
            if (i != bind->step)
                nearest_offer(&search, bind->job->steps[i].name);
        diagnostics_add(bind->found, place,
                        strchr(name, '.') ? nearest_hint(bind->pool, &search)
                                          : "write ${steps.STEP.KEY}",
                        "${%s} names no result of another step", reference);
        return NULL;
    }
    if (!routes_may_precede(bind->job, (size_t)index, bind->step)) {
        diagnostics_add(bind->found, place, "use the result in a step that comes after it",
                        "step \"%s\" never ends before this one starts",
                        bind->job->steps[index].name);
        return NULL;
    }
    bind->used_results = bind->used_result = true;
    if (bind->masking)
        return reference;
    if (!bind->scope.result)
        return not_known(bind);
    const char *const value = bind->scope.result(bind->scope.flow, bind->pool, (size_t)index, key);
    if (!value)
        diagnostics_add(bind->found, place,
                        "`batchrun status` shows the steps that ran, and their results",
                        "step \"%s\" has not ended, or has no result \"%s\"",
                        bind->job->steps[index].name, key);
    return value;
}

static const char *look_up(binder *bind, source_place place, const char *name)
{
    if (strncmp(name, ENVIRONMENT_PREFIX, strlen(ENVIRONMENT_PREFIX)) == 0)
        return look_up_environment(bind, place, name + strlen(ENVIRONMENT_PREFIX));
    if (strcmp(name, "file.folder") == 0)
        return bind->file->own_folder;
    if (bind->in_step && strncmp(name, RESULT_PREFIX, strlen(RESULT_PREFIX)) == 0)
        return look_up_result(bind, place, name);
    const bool is_instance = bind->has_instance && strcmp(name, "instance") == 0;
    bind->per_instance |= is_instance;
    if (is_instance)
        return bind->scope.instance ? scalar_spell_int(bind->pool, bind->scope.instance)
                                    : not_known(bind);
    const char *const colon = strchrnul(name, ':');
    const char *const bare = arena_copy(bind->pool, name, (size_t)(colon - name));
    const ptrdiff_t index = bind->job ? name_table_get(bind->job->param_names, bare) : -1;
    if (index >= 0 && (size_t)index < bind->visible_params)
        return look_up_param(bind, place, &bind->job->params[index], *colon ? colon + 1 : NULL);
    diagnostics_add(bind->found, place, reference_hint(bind, bare), "unknown reference %s",
                    bind->secret
                        ? "in a secret value"
                        : diagnostic_quote(bind->pool, arena_format(bind->pool, "${%s}", name)));
    return NULL;
}

static const char *look_up_in_pattern(binder *bind, source_place place, const char *name)
{
    const ptrdiff_t index = name_table_get(bind->job->param_names, name);
    if (index >= 0)
        return bind->patterns[index];
    const char *const value = look_up(bind, place, name);
    return value ? path_escape(bind->pool, value, PATH_SPECIAL) : NULL;
}

static bool add_reference(binder *bind, source_place place, batchrun_slice name, buffer *out)
{
    const char *value = (bind->patterns ? look_up_in_pattern : look_up)(
        bind, place, arena_copy(bind->pool, name.data, name.size));
    if (!value)
        return false;
    const size_t size = bind->produced > BINDER_MAX_TEXT ? 0 : strlen(value);
    bind->produced += size;
    if (bind->produced > BINDER_MAX_TEXT)
        return diagnostics_add(bind->found, place, "put long values in a file",
                               "references may produce at most %zu MiB of text",
                               BINDER_MAX_TEXT / MIB);
    buffer_add(out, value, size);
    return true;
}

/* Goes on after a reference without a value, to find the mistakes in the others. */
static bool replace_references(binder *bind, const node *scalar, buffer *out)
{
    bool whole = true;
    const char *rest = scalar->text;
    for (const char *start; (start = strstr(rest, "${"));) {
        buffer_add(out, rest, (size_t)(start - rest));
        if (start > rest && start[-1] == '$') {
            buffer_add(out, "{", 1);
            rest = start + 2;
            continue;
        }
        const char *end = strchr(start, '}');
        if (!end)
            return diagnostics_add(bind->found, scalar->place,
                                   "close it with }, or write $${ for a literal ${",
                                   "this value has a ${ that is never closed");
        const batchrun_slice name = {start + 2, (size_t)(end - start - 2)};
        whole &= add_reference(bind, scalar->place, name, out);
        rest = end + 1;
    }
    buffer_add_text(out, rest);
    return whole;
}

bool binder_expect_scalar(binder *bind, const node *value, const char *what)
{
    if (value->commented)
        return diagnostics_add(bind->found, value->place,
                               "if the value starts with #, put it in quotes; write \"\" for none",
                               "%s has no value, because # starts a comment", what);
    return node_expect(value, NODE_SCALAR, what, bind->found);
}

const char *binder_text(binder *bind, const node *value, const char *what)
{
    bind->used_secret = bind->used_result = false;
    if (!binder_expect_scalar(bind, value, what))
        return NULL;
    if (bind->verbatim || !strstr(value->text, "${"))
        return value->text;
    if (bind->sql) {
        diagnostics_add(bind->found, value->place,
                        "write :name, without quotes, and the parameter is bound as a value",
                        "${...} cannot be used inside SQL");
        return NULL;
    }
    buffer out = {0};
    const bool whole = replace_references(bind, value, &out);
    const char *text = whole ? arena_copy(bind->pool, out.data, out.size) : NULL;
    buffer_free(&out);
    return text;
}

const char *binder_masked_text(const binder *bind, const node *value)
{
    binder masker = *bind;
    masker.masking = true;
    masker.produced = 0;
    return binder_text(&masker, value, "the value");
}

bool binder_expect_no_secret(binder *bind, const node *value, const char *what)
{
    return !bind->used_secret ||
           diagnostics_add(bind->found, value->place,
                           "paths are stored and shown; use a parameter that is not secret",
                           "%s is a path, so it cannot hold a secret", what);
}

static bool is_name_byte(char c)
{
    return (unsigned char)c >= 0x80 || (c >= 'a' && c <= 'z') || strchr(CAPITALS NAME_SIGNS "-", c);
}

bool binder_expect_name(binder *bind, const node *name, const char *what)
{
    size_t size = 0;
    while (name->text[size] && is_name_byte(name->text[size]))
        size++;
    if (size && size <= LONGEST_NAME && !name->text[size] && *name->text != '-')
        return true;
    return diagnostics_add(
        bind->found, name->place,
        arena_format(bind->pool, "use up to %d letters, digits, _ and -, and do not start with -",
                     LONGEST_NAME),
        "%s cannot name a %s", diagnostic_quote(bind->pool, name->text), what);
}
