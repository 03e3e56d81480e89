#include "engine/rewind.h"

static void amend(buffer *amendments, const flow_step *changed, bool forgotten, const char *route)
{
    const step_amendment amendment = {changed->name, forgotten, route};
    buffer_add(amendments, &amendment, sizeof amendment);
}

static const flow_step *after_members(const flow_step *group)
{
    return &group->owner->steps[group->spec->end];
}

static void forget(buffer *amendments, const flow_step *first, const flow_step *end)
{
    for (const flow_step *each = first; each < end; each++) {
        amend(amendments, each, true, NULL);
        if (each->nested)
            forget(amendments, each->nested->steps,
                   each->nested->steps + each->nested->run.job->step_count);
    }
}

static void rewind_inside(const flow_step *container, bool stopped, buffer *amendments)
{
    for (const flow_step *each = container; each < after_members(container); each++)
        if (each->nested && each->record.status != STATUS_COMPLETED)
            rewind_flow(each->nested, stopped, amendments);
}

static void rewind_stopped(const flow_step *last, buffer *amendments)
{
    const char *const route = flow_step_route(last);
    const bool completed = last->record.status == STATUS_COMPLETED;
    if (route && !strcmp(route, ROUTE_STOP))
        amend(amendments, last, false, completed ? ROUTE_NEXT : NULL);
    rewind_inside(last, !route, amendments);
}

/* If the cause did not fail, but chose that way as a tasklet or by its `when`, it is asked again.
 */
static void rewind_failed(const flow *ended, buffer *amendments)
{
    const flow_step *const cause = flow_cause_of_failure(ended);
    const char *const route = flow_step_route(&ended->steps[ended->last]);
    if (route && strcmp(route, ROUTE_FAIL) != 0)
        return; /* What failed came after the step, whose outcome stands. */
    for (const flow_step *each = &ended->steps[ended->last]; each != cause;
         each = &ended->steps[each->came_from])
        forget(amendments, each, after_members(each));
    const bool chose = cause->record.status == STATUS_COMPLETED;
    const bool is_tasklet = cause->body && cause->body->plan.component_count == 1;
    amend(amendments, cause, chose && (is_tasklet || flow_step_was_passed_over(cause)), NULL);
    rewind_inside(cause, false, amendments);
}

void rewind_flow(const flow *ended, bool stopped, buffer *amendments)
{
    if (ended->last >= 0 && stopped)
        rewind_stopped(&ended->steps[ended->last], amendments);
    else if (ended->last >= 0)
        rewind_failed(ended, amendments);
}
