#include "engine/trail.h"

#include "base/memory.h"
#include "engine/flow_run.h"
#include "engine/step_setup.h"
#include "engine/transactions.h"

#include <stdlib.h>

static void add_to_trail(trail *found, flow_step *met)
{
    found->steps =
        (flow_step **)memory_resize((void *)found->steps, found->count + 1, sizeof(flow_step *));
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
    return flow_run_step(met, err);
}

static bool meet_components(trail *found, flow_step *met, bool rerun, error *err)
{
    step *const body = met->body;
    bool lost = false;
    restore(body, &met->record);
    if (rerun && body->plan.always && met->record.route)
        return run_again(met, err);
    if (!(body->status == STATUS_COMPLETED ? transactions_forget(body, err)
                                           : transactions_recall(body, &lost, err)))
        return error_wrap(err, "%s/%s", met->run.outermost->name, met->name);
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
    /* One that has not begun may lack values that its `when` would spare it. */
    if (!flow_step_ready(met, err))
        return met->record.status == STATUS_PENDING;
    if (met->nested)
        ok = trail_follow(found, met->nested, rerun, err);
    else if (!met->spec->is_group)
        ok = meet_components(found, met, rerun, err);
    for (size_t i = (size_t)(met - steps) + 1; ok && i < met->spec->end; i = steps[i].spec->end)
        ok = meet(found, &steps[i], rerun, err);
    add_to_trail(found, met);
    return ok;
}

bool trail_follow(trail *found, flow *outermost, bool rerun, error *err)
{
    for (ptrdiff_t next = 0; next >= 0;) {
        flow_step *const met = &outermost->steps[next];
        if (!meet(found, met, rerun, err))
            return false;
        const char *const route = flow_step_route(met);
        next = route ? routes_follow(outermost->run.job, (size_t)next, route) : -1;
        /* Edited routes may lead back to a step that an old one passed. */
        for (size_t i = 0; next >= 0 && outermost->steps[next].body && i < found->count; i++)
            if (found->steps[i] == &outermost->steps[next]) {
                error_set(err, ERROR_USAGE,
                          "%s: the steps have changed their order since this instance began",
                          outermost->run.job->name);
                return error_hint(err, "undo that change, or use `batchrun abandon`");
            }
    }
    return true;
}

bool trail_has(const trail *found, const step_record *record)
{
    for (size_t i = 0; i < found->count; i++)
        if (!strcmp(found->steps[i]->name, record->name))
            return true;
    return false;
}

void trail_free(trail *found)
{
    free((void *)found->steps);
}
