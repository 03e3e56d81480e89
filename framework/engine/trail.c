#include "engine/trail.h"

#include "base/memory.h"
#include "engine/flow_step.h"
#include "engine/partition.h"
#include "engine/results.h"
#include "engine/step_setup.h"
#include "engine/transactions.h"

#include <stdlib.h>

static void add_to_trail(trail *found, flow_step *met)
{
    found->steps =
        (flow_step **)memory_resize((void *)found->steps, found->count + 1, sizeof(flow_step *));
    name_table_set(&found->pool, &found->places, met->name, found->count);
    found->steps[found->count++] = met;
}

/* A checkpoint that cannot be read is left with no sequence. */
static void restore(step *body, const step_record *record)
{
    checkpoint saved;
    checkpoint_unpack(&body->pool, record->checkpoint, &saved);
    step_restore(body, &saved);
    body->status = record->status;
    body->record = *record;
    body->commits.any = record->checkpoint.size;
    if (body->commits.any)
        body->counters = record->counters;
}

/* Its route stands, since the steps after it have run. */
static bool run_again(flow_step *met, error *err)
{
    step *const body = met->body;
    if (!transactions_forget(body, err))
        return false;
    step_forget(body);
    met->record =
        (step_record){.name = met->name, .route = met->record.route, .starts = met->record.starts};
    return flow_step_run(met, err) || (met->record.status == STATUS_FAILED &&
                                       routes_choose(met->spec, results_outcome(&met->record)));
}

static bool meet_components(trail *found, flow_step *met, bool rerun, error *err)
{
    step *const body = met->body;
    bool lost = false;
    restore(body, &met->record);
    if (body->plan.takes_from >= 0)
        met->owner->steps[body->plan.takes_from].taker = met;
    if (rerun && body->plan.always && met->record.route)
        return run_again(met, err);
    if (!(body->status == STATUS_COMPLETED ? transactions_forget(body, err)
                                           : transactions_recall(body, &lost, err)))
        return flow_step_blame(met, err);
    if (body->commits.any && !partition_recall(body, err))
        return flow_step_blame(met, err);
    if (lost)
        found->lost = body;
    return true;
}

static bool meet(trail *found, flow_step *met, bool rerun, error *err)
{
    flow_step *const steps = met->owner->steps;
    bool ok = true;
    if (flow_step_was_passed_over(met)) {
        add_to_trail(found, met);
        return true;
    }
    /* One that has done nothing may lack values, which its `when` or its route can spare it. */
    if (!flow_step_ready(met, err)) {
        if (flow_step_has_work(met))
            return !rerun || flow_step_blame(met, err);
        add_to_trail(found, met);
        return true;
    }
    if (met->nested)
        ok = trail_follow(found, met->nested, rerun, err);
    else if (!met->spec->is_group)
        ok = meet_components(found, met, rerun, err);
    for (size_t i = flow_step_index(met) + 1; ok && i < met->spec->end; i = steps[i].spec->end)
        ok = meet(found, &steps[i], rerun, err);
    add_to_trail(found, met);
    return ok;
}

bool trail_follow(trail *found, flow *outermost, bool rerun, error *err)
{
    for (ptrdiff_t next = 0; next >= 0;) {
        flow_step *const met = &outermost->steps[next];
        if (!flow_enter(met, err) || !meet(found, met, rerun, err))
            return false;
        const char *const route = flow_step_route(met);
        next = route ? routes_follow(outermost->run.job, (size_t)next, route) : -1;
    }
    return true;
}

const flow_step *trail_find(const trail *found, const char *name)
{
    const ptrdiff_t place = name_table_get(&found->places, name);
    return place < 0 ? NULL : found->steps[place];
}

void trail_free(trail *found)
{
    free((void *)found->steps);
    buffer_free(&found->published);
    arena_free(&found->pool);
}
