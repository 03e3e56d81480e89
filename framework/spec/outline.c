#include "spec/outline.h"

#include "base/buffer.h"
#include "spec/binder.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/routes.h"
#include "spec/steps.h"

#define DEEPEST_NESTING 16
#define MOST_STEPS 100000

static const char *const hook_names[HOOK_KINDS] = {"on_success", "on_failure", "finally"};

static size_t count_of(const buffer *steps)
{
    return steps->size / sizeof(step_spec);
}

static void list_steps(buffer *steps, const node *declared, ptrdiff_t parent, diagnostics *found)
{
    if (!node_expect(declared, NODE_LIST, parent < 0 ? "steps" : "parallel", found))
        return;
    if (!declared->count)
        diagnostics_add(found, declared->place, "add a step", "this %s has no steps",
                        parent < 0 ? "job" : "group");
    for (size_t i = 0; i < declared->count; i++) {
        const node *const step = declared->entries[i].value;
        const node *const members = node_get(step, "parallel");
        const node *const name = node_get(step, "name");
        const size_t index = count_of(steps);
        const step_spec spec = {.name = name ? name->text : "",
                                .node = step,
                                .parent = parent,
                                .is_group = !node_is_null(members),
                                .is_timed = !node_is_null(node_get(step, "timeout"))};
        buffer_add(steps, &spec, sizeof spec);
        if (spec.is_group)
            list_steps(steps, members, (ptrdiff_t)index, found);
        ((step_spec *)steps->data)[index].end = count_of(steps);
    }
}

static const node *new_scalar(arena *pool, const char *text, source_place place)
{
    node *const scalar = ARENA_NEW(pool, node, 1);
    *scalar = (node){.kind = NODE_SCALAR, .place = place, .text = text};
    return scalar;
}

static const node *with_entry(arena *pool, const node *mapping, const char *key, const node *value)
{
    node_entry *const entries = ARENA_NEW(pool, node_entry, mapping->count + 1);
    for (size_t i = 0; i < mapping->count; i++)
        entries[i] = mapping->entries[i];
    entries[mapping->count] = (node_entry){new_scalar(pool, key, value->place), value};
    node *const longer = ARENA_NEW(pool, node, 1);
    *longer =
        (node){NODE_MAPPING, mapping->place, "", .entries = entries, .count = mapping->count + 1};
    return longer;
}

/* A hook is a step. It may be written as just its tasklet, and a command as just its options. */
static const node *hook_as_step(arena *pool, const node *hook, const char *name)
{
    if (!node_get(hook, "tasklet")) {
        if (!node_get(hook, "type") && (node_get(hook, "run") || node_get(hook, "shell")))
            hook = with_entry(pool, hook, "type", new_scalar(pool, "command", hook->place));
        hook = with_entry(pool, &(node){.place = hook->place}, "tasklet", hook);
    }
    return node_get(hook, "name")
               ? hook
               : with_entry(pool, hook, "name", new_scalar(pool, name, hook->place));
}

/* Under its kind, so that it cannot be taken for a step of the same name. */
static const char *hook_name(arena *pool, const node *hook, const char *kind)
{
    const node *const name = node_get(hook, "name");
    return node_is_null(name) ? kind : arena_format(pool, "%s/%s", kind, name->text);
}

static void list_hooks(arena *pool, job_spec *job, buffer *steps, diagnostics *found)
{
    for (size_t kind = 0; kind < HOOK_KINDS; kind++) {
        const node *const hooks = node_get(job->node, hook_names[kind]);
        job->hooks[kind] = count_of(steps);
        for (size_t i = 0; !node_is_null(hooks) && i < node_item_count(hooks); i++) {
            const node *const hook = node_item(hooks, i);
            const step_spec spec = {.name = hook_name(pool, hook, hook_names[kind]),
                                    .node = hook_as_step(pool, hook, hook_names[kind]),
                                    .parent = -1,
                                    .end = count_of(steps) + 1,
                                    .is_timed = true};
            if (node_get(spec.node, "on"))
                diagnostics_add(found, spec.node->place, "remove `on`",
                                "a hook cannot have routes");
            buffer_add(steps, &spec, sizeof spec);
        }
    }
    job->hooks[HOOK_KINDS] = count_of(steps);
}

/* A step whose name is missing has the empty one; binding it reports that. */
static void name_step(binder *bind, name_table *names, const step_spec *steps, size_t index)
{
    const node *name = node_get(steps[index].node, "name");
    if (!name || name->kind != NODE_SCALAR || (name->plain && !*name->text))
        return;
    binder_expect_name(bind, name, "step");
    const ptrdiff_t earlier = name_table_get(names, name->text);
    if (earlier < 0)
        name_table_set(bind->pool, names, name->text, index);
    else
        diagnostics_add(bind->found, name->place, "give each step its own name",
                        "the step on line %u is named %s too", steps[earlier].node->place.line,
                        diagnostic_quote(bind->pool, name->text));
}

bool outline_load(arena *pool, job_spec *job, const node *declared, diagnostics *found)
{
    const size_t mistakes = found->count;
    buffer listed = {0};
    list_steps(&listed, declared, -1, found);
    job->step_count = count_of(&listed);
    list_hooks(pool, job, &listed, found);
    step_spec *const steps = (step_spec *)arena_copy(pool, listed.data, listed.size);
    buffer_free(&listed);

    name_table *const names = ARENA_NEW(pool, name_table, 1);
    binder bind = binder_for_job(pool, job, NULL, found);
    for (size_t i = 0; i < job->step_count; i++)
        name_step(&bind, names, steps, i);
    job->steps = steps;
    job->step_names = names;
    const bool sound = found->count == mistakes;
    steps_check(pool, job, found);
    routes_load(pool, job, steps, found);
    return sound;
}

/* ---- Jobs as steps ---- */

static void check_arguments(arena *pool, const step_spec *step, diagnostics *found)
{
    const job_spec *const nested = step->nested;
    const node *const given = node_get(step->node, "params");
    nearest search = {0};
    for (size_t i = 0; given && given->kind == NODE_MAPPING && i < given->count; i++) {
        const node *const key = given->entries[i].key;
        if (name_table_get(nested->param_names, key->text) >= 0)
            continue;
        search = (nearest){.typed = key->text};
        for (size_t j = 0; j < nested->param_count; j++)
            nearest_offer(&search, nested->params[j].name);
        diagnostics_add(found, key->place, nearest_hint(pool, &search),
                        "job %s has no parameter %s", nested->name,
                        diagnostic_quote(pool, key->text));
    }
}

static void link_step(arena *pool, const spec_file *file, step_spec *step, diagnostics *found)
{
    const node *const name = node_get(step->node, "job");
    if (node_is_null(name) || name->kind != NODE_SCALAR)
        return;
    diagnostics missing = {.pool = pool};
    step->nested = spec_find_job(file, name->text, &missing);
    if (step->nested)
        check_arguments(pool, step, found);
    else
        diagnostics_add(found, name->place, missing.first->hint, "%s", missing.first->message);
}

/* Adds a job's steps, and those of the jobs that it runs. False past either limit. */
static bool count_steps(const job_spec *job, unsigned depth, size_t *count)
{
    *count += job->step_count;
    bool within = depth <= DEEPEST_NESTING && *count <= MOST_STEPS;
    for (size_t i = 0; within && i < job->step_count; i++)
        within = !job->steps[i].nested || count_steps(job->steps[i].nested, depth + 1, count);
    return within;
}

void outline_link(arena *pool, const spec_file *file, diagnostics *found)
{
    for (size_t j = 0; j < file->job_count; j++)
        for (size_t i = 0; i < file->jobs[j].step_count; i++)
            link_step(pool, file, &file->jobs[j].steps[i], found);
    size_t count = 0;
    for (size_t j = 0; j < file->job_count && !diagnostics_full(found); j++) {
        if (count_steps(&file->jobs[j], 0, &count))
            continue;
        count = 0;
        diagnostics_add(found, file->jobs[j].node->place,
                        "look for a job that runs itself, or split the file",
                        "job %s has a cycle of jobs or more than %d levels of them, or brings the "
                        "file to more than %d steps",
                        file->jobs[j].name, DEEPEST_NESTING, MOST_STEPS);
    }
}
