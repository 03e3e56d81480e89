#include "spec/steps.h"

#include "base/digest.h"
#include "base/memory.h"
#include "spec/grammar.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/plugins.h"

#include <string.h>

/* A batch goes from one to the next by a call, so each takes room on the stack. */
#define MOST_COMPONENTS 1000

typedef struct {
    const node *name;
    const node *reader;
    const node *processors;
    const node *writer;
    const node *writers;
    const node *tasklet;
    const node *parallel;
    const node *job;
    const node *on;
    const node *when;
    step_plan plan;
} step_keys;

static const batchrun_option skip_options[] = {
    {"limit", BATCHRUN_INT, offsetof(skip_policy, limit), .required = false},
    {"rejects", BATCHRUN_PATH, offsetof(skip_policy, rejects), .required = false},
    {0},
};

static const batchrun_option expect_options[] = {
    {"min_read", BATCHRUN_INT, offsetof(expectation, min_read), .required = false},
    {"max_read", BATCHRUN_INT, offsetof(expectation, max_read), .required = false},
    {"min_written", BATCHRUN_INT, offsetof(expectation, min_written), .required = false},
    {"max_written", BATCHRUN_INT, offsetof(expectation, max_written), .required = false},
    {0},
};

static const batchrun_option partition_options[] = {
    {"by", BATCHRUN_CHOICE, offsetof(partition_policy, by), .fallback = "ranges",
     .choices = (const char *const[]){"ranges", "files", "keys", NULL}},
    {"count", BATCHRUN_INT, offsetof(partition_policy, count), .required = true, .least = 1},
    {"launch", BATCHRUN_CHOICE, offsetof(partition_policy, launch), .fallback = "local",
     .choices = (const char *const[]){"local", "none", "slurm", NULL}},
    {"workers", BATCHRUN_INT, offsetof(partition_policy, workers), .least = 1,
     .help = "The most workers that Slurm is asked for; one for each partition if not set"},
    {"sbatch", BATCHRUN_TEXTS, offsetof(partition_policy, sbatch),
     .help = "Further options for sbatch, each as --name=value"},
    {0},
};

const batchrun_option step_options[] = {
    {"name", OPTION_LITERAL, offsetof(step_keys, name), .required = true,
     .help = "What status and a resume know the step by"},
    {"reader", OPTION_NODE, offsetof(step_keys, reader), .required = false},
    {"processors", OPTION_NODE, offsetof(step_keys, processors), .required = false},
    {"writer", OPTION_NODE, offsetof(step_keys, writer), .required = false},
    {"writers", OPTION_NODE, offsetof(step_keys, writers), .required = false},
    {"tasklet", OPTION_NODE, offsetof(step_keys, tasklet), .required = false},
    {"parallel", OPTION_NODE, offsetof(step_keys, parallel), .required = false},
    {"job", OPTION_LITERAL, offsetof(step_keys, job), .required = false},
    {"params", BATCHRUN_PAIRS, offsetof(step_keys, plan.arguments), .required = false},
    {"on", OPTION_NODE, offsetof(step_keys, on), .required = false},
    {"when", OPTION_LITERAL, offsetof(step_keys, when), .required = false},
    {"always", BATCHRUN_BOOL, offsetof(step_keys, plan.always), .tuning = true},
    {"safe_to_verify", BATCHRUN_BOOL, offsetof(step_keys, plan.safe_to_verify), .tuning = true},
    {"start_limit", BATCHRUN_INT, offsetof(step_keys, plan.start_limit), .tuning = true,
     .least = 1},
    {"timeout", BATCHRUN_DURATION, offsetof(step_keys, plan.timeout), .tuning = true, .least = 1},
    {"threads", BATCHRUN_INT, offsetof(step_keys, plan.threads), .tuning = true, .least = 1},
    {"chunk", BATCHRUN_INT, offsetof(step_keys, plan.chunk), .tuning = true, .least = 1},
    {"checkpoint", BATCHRUN_DURATION, offsetof(step_keys, plan.checkpoint_interval),
     .fallback = "1s", .tuning = true, .choices = (const char *const[]){"chunk", NULL}},
    {"skip", BATCHRUN_GROUP, offsetof(step_keys, plan.skip), .tuning = true,
     .members = skip_options},
    {"retry", BATCHRUN_GROUP, offsetof(step_keys, plan.retry), .tuning = true,
     .members = backoff_options},
    {"expect", BATCHRUN_GROUP, offsetof(step_keys, plan.expect), .tuning = true,
     .members = expect_options},
    {"partition", BATCHRUN_GROUP, offsetof(step_keys, plan.partition), .tuning = true,
     .members = partition_options},
    {0},
};

#define CHUNK_STEP_KEYS "reader", "processors", "writer", "writers", "chunk", "skip", "expect"
#define COMPONENT_STEP_KEYS CHUNK_STEP_KEYS, "tasklet", "retry", "checkpoint", "always", "partition"

/* The key that makes each kind of step, and the keys that it rules out. */
static const struct {
    const char *key, *what;
    const char *const *excluded;
} step_kinds[] = {
    {"parallel", "a parallel group",
     (const char *const[]){COMPONENT_STEP_KEYS, "job", "params", NULL}},
    {"job", "a job", (const char *const[]){COMPONENT_STEP_KEYS, "threads", NULL}},
    {"tasklet", "a tasklet", (const char *const[]){CHUNK_STEP_KEYS, "params", NULL}},
    {"reader", "a reader", (const char *const[]){"params", NULL}},
};

static const char *const kind_names[] = {[BATCHRUN_READER] = "reader",
                                         [BATCHRUN_PROCESSOR] = "processor",
                                         [BATCHRUN_WRITER] = "writer",
                                         [BATCHRUN_TASKLET] = "tasklet"};

/* ---- Components ---- */

const char *spec_kind_name(batchrun_kind kind)
{
    return kind_names[kind];
}

static const char *type_hint(binder *bind, batchrun_kind kind, const char *typed)
{
    if (strchr(typed, ':'))
        return "write key: value, with a space after the colon";
    const component_registry *registry = bind->file->registry;
    nearest search = {.typed = typed};
    for (size_t i = 0; i < registry->count; i++) {
        const batchrun_component *component = registry->items[i];
        if (component->kind == kind)
            nearest_offer(&search, component->type);
        else if (strcmp(component->type, typed) == 0)
            return arena_format(bind->pool, "%s is a %s", typed, kind_names[component->kind]);
    }
    return nearest_hint(bind->pool, &search);
}

static const batchrun_component *find_component(binder *bind, batchrun_kind kind, const node *value)
{
    const char *what = arena_format(bind->pool, "a %s", kind_names[kind]);
    if (value->kind != NODE_SCALAR && !node_expect(value, NODE_MAPPING, what, bind->found))
        return NULL;
    const node *type = value->kind == NODE_SCALAR ? value : node_get(value, "type");
    if (node_is_null(type)) {
        diagnostics_add(bind->found, value->place, type_hint(bind, kind, ""), "%s needs \"type\"",
                        what);
        return NULL;
    }
    if (!binder_expect_scalar(bind, type, "type"))
        return NULL;

    const component_registry *registry = bind->file->registry;
    for (size_t i = 0; i < registry->count; i++)
        if (registry->items[i]->kind == kind && strcmp(registry->items[i]->type, type->text) == 0)
            return registry->items[i];
    diagnostics_add(bind->found, type->place, type_hint(bind, kind, type->text), "unknown %s %s",
                    kind_names[kind], diagnostic_quote(bind->pool, type->text));
    return NULL;
}

static bool is_type_key(const char *key)
{
    return strcmp(key, "type") == 0;
}

static bool is_writer_key(const char *key)
{
    return is_type_key(key) || strcmp(key, "where") == 0;
}

static bool is_processor_key(const char *key)
{
    return is_type_key(key) || strcmp(key, "when") == 0;
}

static const char *bind_when(binder *bind, batchrun_kind kind, const node *component)
{
    const node *when = kind == BATCHRUN_PROCESSOR ? node_get(component, "when") : NULL;
    if (!when || !binder_expect_scalar(bind, when, "when") || !*when->text)
        return NULL;
    bind->used_results |= strstr(when->text, "steps.") != NULL;
    return when->text;
}

/* Appends it to the plan, and adds it to the definition. */
static void bind_component(binder *bind, batchrun_kind kind, const node *value, step_plan *plan)
{
    const batchrun_component *descriptor = value ? find_component(bind, kind, value) : NULL;
    if (!descriptor)
        return;
    const node no_options = {.kind = NODE_MAPPING, .place = value->place, .text = ""};
    const option_table table = {
        arena_format(bind->pool, "the %s %s", descriptor->type, kind_names[kind]),
        descriptor->options,
        kind == BATCHRUN_WRITER      ? is_writer_key
        : kind == BATCHRUN_PROCESSOR ? is_processor_key
                                     : is_type_key};
    void *state = arena_array(bind->pool, 1, descriptor->state_size);
    bind->incomplete = bind->per_instance = bind->per_day = false;
    const uint64_t options =
        options_bind(bind, table, value->kind == NODE_MAPPING ? value : &no_options, state);
    plan->components[plan->component_count++] =
        (component_plan){descriptor,
                         state,
                         !bind->incomplete,
                         value->place,
                         bind->per_instance,
                         bind->per_day,
                         .when = bind_when(bind, kind, value),
                         .plugin = plugins_find(bind->file->registry, descriptor)};

    const uint64_t type = digest_text(plan->definition, descriptor->type);
    plan->definition = digest_number(digest_number(type, descriptor->version), options);
}

/* A writer's `where` is a filter that only this writer stands behind. */
static void bind_branch(binder *bind, const node *writer, step_plan *plan)
{
    const size_t first = plan->component_count;
    const node *where = node_get(writer, "where");
    if (where) {
        const node type_key = {.text = "type"};
        const node where_key = {.text = "where"};
        const node type = {.place = where->place, .text = "filter"};
        const node_entry entries[] = {{&type_key, &type}, {&where_key, where}};
        const node filter = {NODE_MAPPING, where->place, "", .entries = entries, .count = 2};
        bind_component(bind, BATCHRUN_PROCESSOR, &filter, plan);
        plan->definition = digest_text(plan->definition, "where");
    }
    bind_component(bind, BATCHRUN_WRITER, writer, plan);
    plan->components[first].starts_branch = true;
}

/* ---- One step ---- */

static void check_exclusions(binder *bind, const node *step, const char *hint)
{
    size_t kind = 0;
    while (kind < COUNT_OF(step_kinds) && node_is_null(node_get(step, step_kinds[kind].key)))
        kind++;
    if (kind == COUNT_OF(step_kinds))
        return;
    for (const char *const *key = step_kinds[kind].excluded; *key; key++)
        if (!node_is_null(node_get(step, *key)))
            diagnostics_add(bind->found, node_get(step, *key)->place, hint,
                            "a step with %s cannot have \"%s\"", step_kinds[kind].what, *key);
}

static void check_shape(binder *bind, const node *step, const step_keys *keys)
{
    const char *const hint =
        "a step has a reader and a writer, or a tasklet, or `parallel`, or `job`";
    const size_t writers = node_item_count(keys->writer) + node_item_count(keys->writers);
    check_exclusions(bind, step, hint);
    if (keys->tasklet || keys->parallel || keys->job)
        return;
    if (keys->writer && keys->writers) {
        diagnostics_add(bind->found, keys->writers->place, "list them all under writers",
                        "a step cannot have both \"writer\" and \"writers\"");
    } else if (!keys->reader && !writers) {
        diagnostics_add(bind->found, step->place, hint, "this step has nothing to run");
    } else if (!keys->reader || !writers) {
        diagnostics_add(bind->found, step->place, hint, "this step needs \"%s\"",
                        keys->reader ? "writer" : "reader");
    }
}

static void bind_components(binder *bind, step_keys *keys)
{
    const node *writers = keys->writer ? keys->writer : keys->writers;
    step_plan *plan = &keys->plan;
    if (node_item_count(keys->processors) + node_item_count(writers) > MOST_COMPONENTS) {
        diagnostics_add(bind->found, bind->job->steps[bind->step].node->place, "use several steps",
                        "a step may have at most %d processors and writers", MOST_COMPONENTS);
        return;
    }
    plan->components =
        ARENA_NEW(bind->pool, component_plan,
                  node_item_count(keys->processors) + 2 * node_item_count(writers) + 2);
    bind_component(bind, BATCHRUN_READER, keys->reader, plan);
    for (size_t i = 0; i < node_item_count(keys->processors); i++)
        bind_component(bind, BATCHRUN_PROCESSOR, node_item(keys->processors, i), plan);
    for (size_t i = 0; i < node_item_count(writers); i++)
        bind_branch(bind, node_item(writers, i), plan);
    bind_component(bind, BATCHRUN_TASKLET, keys->tasklet, plan);
}

static step_plan bind_step(binder *bind, size_t index)
{
    const step_spec *step = &bind->job->steps[index];
    step_keys keys = {.plan = {.name = step->name, .expect = {-1, -1, -1, -1}, .takes_from = -1}};
    if (!node_expect(step->node, NODE_MAPPING, "a step", bind->found))
        return keys.plan;
    bind->step = index;
    bind->in_step = true;
    keys.plan.definition =
        options_bind(bind, (option_table){"a step", step_options, NULL}, step->node, &keys);
    keys.plan.expects = !node_is_null(node_get(step->node, "expect"));
    keys.plan.network_retry = keys.plan.retry;
    if (node_is_null(node_get(step->node, "retry"))) {
        keys.plan.retry.attempts = 1;
        keys.plan.network_retry = backoff_for_networks;
    }
    check_shape(bind, step->node, &keys);
    bind_components(bind, &keys);
    keys.plan.uses_results = bind->used_results;
    keys.plan.only_checked = !bind->scope.instance;
    if (bind->takes_from)
        keys.plan.takes_from = name_table_get(bind->job->step_names, bind->takes_from->text);
    return keys.plan;
}

bool spec_bind_step(arena *pool, const job_spec *job, size_t index, const bind_scope *scope,
                    step_plan *plan, diagnostics *found)
{
    const size_t mistakes = found->count;
    binder bind = binder_for_job(pool, job, scope, found);
    const step_adjuster *const adjuster = job->file->adjuster;
    *plan = bind_step(&bind, index);
    if (adjuster->adjust && found->count == mistakes)
        adjuster->adjust(adjuster->context, pool, job, index, &bind.scope, plan, found);
    return found->count == mistakes;
}

/* ---- All steps ---- */

/* `takers` has, for each step, the name of the one that takes its work files. */
static void check_step(const job_spec *job, size_t index, const char **takers, diagnostics *found)
{
    arena scratch = {0};
    binder bind = binder_for_job(&scratch, job, NULL, found);
    const step_plan plan = bind_step(&bind, index);
    const ptrdiff_t giver = plan.takes_from;
    if (giver >= 0 &&
        (plan.always || job->steps[giver].parent >= 0 || job->steps[index].parent >= 0))
        diagnostics_add(
            found, bind.takes_from->place, "put both steps in a job, and run that as a step",
            "a step that takes work files cannot have `always`, and neither can be in a group");
    if (giver >= 0 && takers[giver])
        diagnostics_add(found, bind.takes_from->place, "work files can be taken over only once",
                        "step %s already takes the work files of step %s", takers[giver],
                        job->steps[giver].name);
    else if (giver >= 0)
        takers[giver] = job->steps[index].name;
    arena_free(&scratch);
}

void steps_check(arena *pool, job_spec *job, diagnostics *found)
{
    const char **takers = ARENA_NEW(pool, const char *, job->hooks[HOOK_KINDS]);
    for (size_t i = 0; i < job->hooks[HOOK_KINDS]; i++) {
        const node *const when = node_get(job->steps[i].node, "when");
        job->steps[i].when = when && *when->text ? when->text : NULL;
        check_step(job, i, takers, found);
    }
}
