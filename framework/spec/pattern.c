#include "spec/pattern.h"

#include "base/path.h"
#include "base/url.h"
#include "io/remote.h"
#include "spec/value.h"

#include <string.h>

/* Users write no escapes, so a backslash of theirs is text. */
static const char *as_typed(arena *pool, const char *text)
{
    return path_escape(pool, text, "\\");
}

/* NULL if it is not known. With `patterns`, what the references give is escaped. */
static const char *path_of(binder bind, const node *value, param_values patterns)
{
    diagnostics ignored = {.pool = bind.pool};
    node typed = *value;
    if (patterns)
        typed.text = as_typed(bind.pool, value->text);
    bind.found = &ignored;
    bind.patterns = patterns;
    bind.produced = 0;
    const char *const text = binder_text(&bind, &typed, "path");
    const value_origin origin = {"path", .folder = bind.file->folder, .pattern = patterns != NULL};
    return text ? value_parse(bind.pool, &(batchrun_option){.type = BATCHRUN_PATH}, text, origin,
                              NULL, &ignored)
                : NULL;
}

static const char *param_pattern(const binder *bind, size_t index, param_values earlier)
{
    const param_spec *const param = &bind->job->params[index];
    const char *const value = bind->scope.params[index];
    if (!value || !strpbrk(value, PATH_SPECIAL))
        return value;
    if (param->type != BATCHRUN_PATH || param == bind->job->each)
        return path_escape(bind->pool, value, PATH_SPECIAL);
    if (bind->scope.patterns && bind->scope.patterns[index])
        return bind->scope.patterns[index];
    /* Only values are stored, so a default is known by being equal to the value. */
    const char *const fallback =
        param->fallback_node ? path_of(*bind, param->fallback_node, NULL) : NULL;
    return fallback && !strcmp(fallback, value) ? path_of(*bind, param->fallback_node, earlier)
                                                : as_typed(bind->pool, value);
}

static bool can_be_pattern(const binder *bind, const char *path)
{
    const remote_settings remote = remote_defaults(bind->file->registry->sources, NULL);
    return strpbrk(path, PATH_SPECIAL) && (!url_is(path) || remote_takes_patterns(&remote, path));
}

const char *pattern_bind(const binder *bind, const node *value, const char *path)
{
    if (!bind->job || !can_be_pattern(bind, path))
        return path;
    const char **const patterns = ARENA_NEW(bind->pool, const char *, bind->job->param_count + 1);
    for (size_t i = 0; bind->scope.params && i < bind->job->param_count; i++)
        patterns[i] = param_pattern(bind, i, patterns);
    const char *const pattern = path_of(*bind, value, patterns);
    return pattern ? pattern : path_escape(bind->pool, path, PATH_SPECIAL);
}

param_values spec_nested_patterns(arena *pool, const job_spec *job, size_t index,
                                  const bind_scope *scope, param_values values)
{
    const job_spec *const nested = job->steps[index].nested;
    const node *const given = node_get(job->steps[index].node, "params");
    binder bind = binder_for_job(pool, job, scope, NULL);
    bind.in_step = true;
    bind.step = index;
    const char **const patterns = ARENA_NEW(pool, const char *, nested->param_count);
    for (size_t i = 0; given && i < node_item_count(given); i++)
        for (size_t j = 0; j < nested->param_count; j++) {
            const node *const value = node_get(node_item(given, i), nested->params[j].name);
            if (value && values[j] && nested->params[j].type == BATCHRUN_PATH)
                patterns[j] = pattern_bind(&bind, value, values[j]);
        }
    return patterns;
}
