#include "spec/routes.h"

#include "base/memory.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/node.h"
#include "spec/scalar.h"

#include <ctype.h>
#include <string.h>

#define COMPLETED "COMPLETED"
#define WITH_SKIPS "COMPLETED_WITH_SKIPS"
#define FAILED "FAILED"
#define SKIPPED "SKIPPED"
#define ANY "*"

static const char *const outcomes[] = {COMPLETED, WITH_SKIPS, FAILED, SKIPPED, ANY};
static const char *const endings[] = {ROUTE_NEXT, ROUTE_END, ROUTE_FAIL, ROUTE_STOP};

const char *routes_target(const step_spec *step, const char *outcome)
{
    for (size_t i = 0; outcome && i < step->route_count; i++)
        if (!strcmp(step->routes[i].outcome, outcome))
            return step->routes[i].target;
    return NULL;
}

const char *routes_choose(const step_spec *step, step_outcome outcome)
{
    const char *const closest_first[] = {
        outcome.passed_over ? SKIPPED : outcome.exit_code,
        outcome.skipped_records && !outcome.failed ? WITH_SKIPS : NULL,
        outcome.failed ? FAILED : COMPLETED,
        ANY,
    };
    const char *target = NULL;
    for (size_t i = 0; !target && i < COUNT_OF(closest_first); i++)
        target = routes_target(step, closest_first[i]);
    if (outcome.failed)
        return target && strcmp(target, ROUTE_FAIL) != 0 ? target : NULL;
    return target ?: ROUTE_NEXT;
}

ptrdiff_t routes_follow(const job_spec *job, size_t from, const char *target)
{
    if (strcmp(target, ROUTE_NEXT) != 0)
        return name_table_get(job->step_names, target);
    return job->steps[from].end < job->step_count ? (ptrdiff_t)job->steps[from].end : -1;
}

static const step_spec *outside_groups(const job_spec *job, size_t index)
{
    while (job->steps[index].parent >= 0)
        index = (size_t)job->steps[index].parent;
    return &job->steps[index];
}

bool routes_may_precede(const job_spec *job, size_t earlier, size_t later)
{
    const step_spec *const first = outside_groups(job, earlier);
    const step_spec *const second = outside_groups(job, later);
    return first != second && first->rank >= second->rank;
}

/* ---- Reading ---- */

static const char *read_outcome(arena *pool, const node *key, diagnostics *found)
{
    int64_t code = 0;
    if (scalar_parse_int(key->text, &code) && code >= 0 && code <= 255)
        return scalar_spell_int(pool, code);
    char *const plain = arena_text(pool, key->text);
    for (char *at = plain; *at; at++)
        *at = *at == ' ' || *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    nearest search = {.typed = plain};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        if (!strcmp(plain, outcomes[i]))
            return outcomes[i];
        nearest_offer(&search, outcomes[i]);
    }
    diagnostics_add(found, key->place, nearest_hint(pool, &search),
                    "%s is neither an outcome nor an exit code", diagnostic_quote(pool, key->text));
    return "";
}

static const char *read_target(arena *pool, const job_spec *job, const node *value,
                               diagnostics *found)
{
    if (!node_expect(value, NODE_SCALAR, "a route's target", found))
        return ROUTE_END;
    const ptrdiff_t index = name_table_get(job->step_names, value->text);
    nearest search = {.typed = value->text};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        nearest_offer(&search, endings[i] + 1);
        if (strcmp(value->text, endings[i] + 1) != 0)
            continue;
        if (index >= 0)
            diagnostics_add(found, value->place, "give that step another name",
                            "\"%s\" is both a step and a target of its own", value->text);
        return endings[i];
    }
    if (index >= 0 && job->steps[index].parent < 0)
        return value->text;
    for (size_t i = 0; i < job->step_count && !diagnostics_full(found); i = job->steps[i].end)
        nearest_offer(&search, job->steps[i].name);
    diagnostics_add(found, value->place,
                    index < 0 ? nearest_hint(pool, &search) : "route to its group",
                    index < 0 ? "unknown target %s" : "step %s is inside a parallel group",
                    diagnostic_quote(pool, value->text));
    return ROUTE_END;
}

/* Returns whether it is clear which outcomes have a route. */
static bool read_routes(arena *pool, const job_spec *job, step_spec *step, diagnostics *found)
{
    const node *const on = node_get(step->node, "on");
    if (node_is_null(on) || !node_expect(on, NODE_MAPPING, "on", found))
        return node_is_null(on);
    if (step->parent >= 0)
        return diagnostics_add(found, on->place, "put `on` on the group",
                               "a step inside a parallel group cannot have routes");
    step_route *const routes = ARENA_NEW(pool, step_route, on->count);
    step->routes = routes;
    for (size_t i = 0; i < on->count; i++) {
        const char *const outcome = read_outcome(pool, on->entries[i].key, found);
        if (*outcome && routes_target(step, outcome))
            diagnostics_add(found, on->entries[i].key->place, "keep one", "%s has two routes",
                            outcome);
        routes[step->route_count++] =
            (step_route){outcome, read_target(pool, job, on->entries[i].value, found)};
    }
    return !routes_target(step, "");
}

/* ---- The graph ---- */

typedef enum { UNSEEN, OPEN, CLOSED } visit_state;

/* Its routes, and then the one that it takes if it completes and has none for that. */
static const char *edge(const step_spec *step, size_t number)
{
    return number < step->route_count ? step->routes[number].target
                                      : routes_choose(step, (step_outcome){0});
}

/* The run after a `stop` goes on with the next step, unless this one failed. */
static const char *edge_past_stop(const step_spec *step, size_t number)
{
    const char *const target = edge(step, number);
    const bool failed = number < step->route_count && !strcmp(step->routes[number].outcome, FAILED);
    return strcmp(target, ROUTE_STOP) != 0 || failed ? target : ROUTE_NEXT;
}

static bool leads_only_to_failure(const job_spec *job, size_t index)
{
    for (size_t i = 0; i <= job->steps[index].route_count; i++) {
        const char *const target = edge(&job->steps[index], i);
        const ptrdiff_t next = routes_follow(job, index, target);
        if (next >= 0 ? !job->steps[next].doomed : strcmp(target, ROUTE_FAIL) != 0)
            return false;
    }
    return true;
}

/* Depth first, with a stack of its own, since a job may have any number of steps in a row. */
static void explore(arena *pool, const job_spec *job, step_spec *steps, visit_state *states,
                    diagnostics *found)
{
    size_t *const stack = ARENA_NEW(pool, size_t, job->step_count);
    size_t *const tried = ARENA_NEW(pool, size_t, job->step_count);
    states[0] = OPEN;
    for (size_t depth = 1, closed = 0; depth;) {
        const size_t index = stack[depth - 1];
        if (tried[index] > steps[index].route_count) {
            steps[index].doomed = leads_only_to_failure(job, index);
            steps[index].rank = ++closed;
            states[index] = CLOSED;
            depth--;
            continue;
        }
        const ptrdiff_t next =
            routes_follow(job, index, edge_past_stop(&steps[index], tried[index]++));
        if (next >= 0 && states[next] == OPEN)
            diagnostics_add(found, steps[index].node->place,
                            "a step runs at most once; to try it again, use `retry`",
                            "the routes form a cycle, from step \"%s\" back to \"%s\"",
                            steps[index].name, steps[next].name);
        if (next >= 0 && states[next] == UNSEEN) {
            states[next] = OPEN;
            stack[depth++] = (size_t)next;
        }
    }
}

void routes_load(arena *pool, const job_spec *job, step_spec *steps, diagnostics *found)
{
    const size_t mistakes = found->count;
    bool clear = job->step_count > 0;
    for (size_t i = 0; i < job->step_count; i++)
        clear &= read_routes(pool, job, &steps[i], found);
    if (!clear)
        return;
    const bool complete = found->count == mistakes;
    visit_state *const states = ARENA_NEW(pool, visit_state, job->step_count);
    explore(pool, job, steps, states, found);
    /* A wrong target leaves the cycles of the others as they are, but may be meant for any step. */
    for (size_t i = 0; !complete && i < job->step_count; i++)
        steps[i].rank = 0;
    for (size_t i = 0; complete && i < job->step_count; i = steps[i].end)
        if (states[i] == UNSEEN)
            diagnostics_add(found, steps[i].node->place, "route to it, or remove it",
                            "step \"%s\" can never be reached", steps[i].name);
}
