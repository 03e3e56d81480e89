/* Every path that a step may write to is moved into the mirror as the step is bound, so a path that
 * is made from an earlier step's result is caught too. A path that is only read stays, unless the
 * job may write there. The mirror holds copies and never links, since a writer follows a link. */
#include "cli/verify_redirect.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/verify_copy.h"
#include "engine/condition.h"
#include "io/paths.h"

#include <fnmatch.h>

#define CHUNKS_PER_STEP 8
#define SAFE_HINT                                                                                  \
    "if it may be run many times for real, give the step `safe_to_verify: true`, or add --force"

/* The built-in types that act on nothing but their paths. Any other is refused. */
static const char *const contained_types[] = {
    "bytes",    "lines",  "csv",   "jsonl",   "json",        "fixed",
    "xml",      "sqlite", "sql",   "filter",  "map",         "select",
    "validate", "match",  "words", "discard", "sorted-runs", "merge-runs"};

/* The step that is being redirected. */
typedef struct {
    verify_redirection *to;
    arena *pool;
    const step_plan *plan;
    const component_plan *component;
    diagnostics *found;
    bool trusted;
    bool writes;
    const char *texts;
} visit;

typedef void option_visitor(visit *, const batchrun_option *, const char **value);

static void visit_list(visit *at, const batchrun_option *option, batchrun_list *list,
                       option_visitor *visitor)
{
    const char **const items = ARENA_NEW(at->pool, const char *, list->count + 1);
    for (size_t i = 0; i < list->count; i++) {
        items[i] = list->items[i];
        visitor(at, option, &items[i]);
    }
    list->items = items;
}

/* Visits each text and path that is set. */
static void visit_options(visit *at, const batchrun_option *option, char *state,
                          option_visitor *visitor)
{
    for (; option && option->name; option++) {
        void *const field = state + option->offset;
        const batchrun_type type = option->type;
        const batchrun_groups *const groups = field;
        if ((type == BATCHRUN_TEXT || type == BATCHRUN_PATH) && *(const char **)field)
            visitor(at, option, field);
        if (type == BATCHRUN_TEXTS || type == BATCHRUN_PATHS)
            visit_list(at, option, field, visitor);
        if (type == BATCHRUN_GROUP)
            visit_options(at, option->members, field, visitor);
        for (size_t i = 0; type == BATCHRUN_GROUPS && i < groups->count; i++)
            visit_options(at, option->members, (char *)groups->items + i * option->member_size,
                          visitor);
    }
}

static void refuse(const visit *at, const char *hint, const char *reason)
{
    diagnostics_add(at->found, at->component->place, hint, "cannot verify step \"%s\": %s",
                    at->plan->name, reason);
}

static bool is_path(const batchrun_option *option)
{
    return option->type == BATCHRUN_PATH || option->type == BATCHRUN_PATHS;
}

/* ---- What cannot be redirected ---- */

static void review_text(visit *at, const batchrun_option *option, const char **value)
{
    const char *const text = *value;
    if (is_path(option))
        return;
    at->texts = arena_format(at->pool, "%s %s", at->texts, text);
    if (option->references == BATCHRUN_SQL && !at->trusted &&
        (text_has_word(text, "attach") ||
         (text_has_word(text, "vacuum") && text_has_word(text, "into"))))
        refuse(at, SAFE_HINT, "its SQL may write to another file, with ATTACH or VACUUM INTO");
}

static bool is_contained(const component_plan *component)
{
    for (size_t i = 0; !component->plugin && i < COUNT_OF(contained_types); i++)
        if (strcmp(component->descriptor->type, contained_types[i]) == 0)
            return true;
    return component->descriptor->flags & BATCHRUN_CONTAINED;
}

static void review_component(visit *at, bool is_hook)
{
    const batchrun_component *const descriptor = at->component->descriptor;
    at->texts = "";
    visit_options(at, descriptor->options, at->component->state, review_text);
    if (at->trusted)
        return;
    if (is_hook)
        refuse(at, SAFE_HINT, "it is a hook, which may be run more than once");
    else if (!is_contained(at->component))
        refuse(
            at, SAFE_HINT,
            arena_format(at->pool, "the effects of the %s %s cannot be redirected%s",
                         descriptor->type, spec_kind_name(descriptor->kind),
                         at->component->plugin ? ", as it lacks the flag BATCHRUN_CONTAINED" : ""));
}

/* ---- Paths ---- */

/* With * for each {n} and each ${name} that has no value yet. */
static const char *pattern_of(arena *pool, const char *path)
{
    char *const pattern = arena_text(pool, path);
    for (char *open = pattern, *close; (open = strchr(open, '{')) && (close = strchr(open, '}'));) {
        open -= open > pattern && open[-1] == '$';
        *open = '*';
        memmove(open + 1, close + 1, strlen(close));
    }
    return pattern;
}

/* A writer may put a number before the extension, so in its own folder the name's start counts. */
bool verify_output_covers(const verify_output *output, const char *path)
{
    const char *const pattern = output->pattern;
    const size_t folder = (size_t)(path_name(pattern) - pattern);
    const size_t stem = folder + strcspn(pattern + folder, ".*");
    if (strncmp(path, pattern, folder) == 0 &&
        (strpbrk(path + folder, "*?[") || strncmp(path, pattern, stem) == 0))
        return true;
    return fnmatch(pattern, path, 0) == 0 || fnmatch(path, pattern, 0) == 0;
}

static bool is_written(const verify_redirection *to, const char *path, bool exactly,
                       const char *name)
{
    const verify_output *const outputs = (const void *)to->outputs.data;
    for (size_t i = 0; i < to->outputs.size / sizeof *outputs; i++)
        if (exactly ? !strcmp(outputs[i].pattern, path) && !strcmp(outputs[i].step, name)
                    : verify_output_covers(&outputs[i], path))
            return true;
    return false;
}

static void note_output(const visit *at, const char *path)
{
    arena *const pool = &at->to->pool;
    const char *const pattern = pattern_of(at->pool, path);
    if (is_written(at->to, pattern, true, at->plan->name))
        return;
    const verify_output output = {arena_text(pool, at->plan->name), arena_text(pool, pattern),
                                  arena_text(pool, at->texts)};
    buffer_add(&at->to->outputs, &output, sizeof output);
}

static bool is_stream(const char *path)
{
    return strncmp(path, "/dev/std", strlen("/dev/std")) == 0 || paths_is_stream(path);
}

static void move_to_mirror(visit *at, const char **value)
{
    const bool stream = is_stream(*value), slash = !*path_name(*value);
    const char *const path = strcmp(*value, "-") == 0 ? "/dev/stdout"
                             : stream ? path_absolute(at->pool, "/dev", path_name(*value))
                                      : paths_canonical(at->pool, *value);
    if (at->writes)
        note_output(at, path);
    else if (!is_written(at->to, path, false, NULL))
        return;
    *value = arena_format(at->pool, "%s%s%s", at->to->mirror, path, slash ? "/" : "");
    error err;
    if (at->to->copies && !stream &&
        !verify_copy(at->to, path, at->component->plugin != NULL, &err))
        refuse(at, err.hint[0] ? err.hint : NULL, err.message);
}

static void redirect_path(visit *at, const batchrun_option *option, const char **value)
{
    /* A program's folder is where it finds its own files, and is no output. */
    const bool is_start_folder = !at->component->plugin && strcmp(option->name, "folder") == 0;
    if (!is_path(option) || is_start_folder || strcmp(*value, "/dev/null") == 0)
        return;
    if (url_is(*value)) {
        if (at->writes && !at->trusted)
            refuse(at, SAFE_HINT, "it writes to a URL");
    } else if (!at->writes && is_stream(*value)) {
        refuse(at, "save the input in a file, and name that",
               "its input is a stream, which can be read only once");
    } else {
        move_to_mirror(at, value);
    }
}

static bool may_write(const component_plan *component)
{
    const batchrun_kind kind = component->descriptor->kind;
    return kind != BATCHRUN_READER && (kind != BATCHRUN_PROCESSOR || component->plugin);
}

/* ---- The step ---- */

bool verify_is_step(const char *reported, const char *name)
{
    return strcmp(path_name(reported), name) == 0;
}

static bool is_switched_off(const component_plan *component, const job_spec *job, size_t index,
                            const bind_scope *scope)
{
    bool holds = true;
    error err;
    return component->when && condition_holds(job, index, component->when, scope, &holds, &err) &&
           !holds;
}

static void shrink_chunks(const verify_redirection *to, step_plan *plan)
{
    for (size_t i = 0; i < to->step_count; i++) {
        const int64_t chunk = (int64_t)size_max(1, to->steps[i].counters.read / CHUNKS_PER_STEP);
        if (verify_is_step(to->steps[i].name, plan->name) && (!plan->chunk || chunk < plan->chunk))
            plan->chunk = chunk;
    }
    plan->checkpoint_interval = 0;
    /* Kills and commits would use these up. */
    plan->start_limit = plan->timeout = 0;
}

void verify_redirect(void *context, arena *pool, const job_spec *job, size_t index,
                     const bind_scope *scope, step_plan *plan, diagnostics *found)
{
    static const batchrun_option rejects = {.name = "rejects", .type = BATCHRUN_PATH};
    verify_redirection *const to = context;
    visit at = {to, pool, plan, .found = found, .trusted = to->force || plan->safe_to_verify};
    pthread_mutex_lock(&to->lock);
    /* Writers first, since a step may read what it replaces. */
    for (size_t i = plan->component_count; i-- > 0;) {
        at.component = &plan->components[i];
        if (is_switched_off(at.component, job, index, scope))
            continue;
        at.writes = may_write(at.component);
        review_component(&at, index >= job->step_count);
        visit_options(&at, at.component->descriptor->options, at.component->state, redirect_path);
    }
    at.writes = true;
    if (plan->component_count && plan->skip.rejects)
        redirect_path(&at, &rejects, &plan->skip.rejects);
    if (to->step_count && plan->component_count)
        shrink_chunks(to, plan);
    pthread_mutex_unlock(&to->lock);
}
